.PHONY: workload

# The jar is committed, so that `heaptap matrix` builds and runs without javac.
# It carries its own source, which a test compares with the file.
workload: | need-jdk
	rm -rf build/workload && mkdir -p build/workload
	cp internal/jvm/matrix/workload/Workload.java build/workload
	jdk=$$(scripts/jdks.sh home) && cd build/workload && \
	$$jdk/bin/javac -nowarn --release 8 -g:none Workload.java && \
	$$jdk/bin/jar cfM ../../internal/jvm/matrix/workload/workload.jar *

.PHONY: exactness support-table every-build soak harmless

E2E = go test -trimpath -count=1 -timeout 0 ./e2e

# Every comparison with the JVM's histogram and with known counts, until one fails.
RUNS ?= 10
exactness: jdks
	@set -e; for run in $$(seq $(RUNS)); do \
		echo "run $$run of $(RUNS)"; \
		HEAPTAP_ALL_JDKS=1 $(E2E) -run '^Test(Exact|Matrix|RetainedSet)'; \
	done

# Rewrites the table in docs/reference.md.
support-table: jdks
	HEAPTAP_ALL_JDKS=1 $(E2E) -run '^TestMatrixOfEveryJDK$$' -update-support-table

# The matrix on every build that conda-forge has, which takes up to an hour. For example: BUILDS='^17\.'
BUILDS ?= .
every-build: all
	scripts/every-build.sh build/heaptap build/every-build '$(BUILDS)'

# For example: make soak DURATION=1m CASES='jdk25-G1|jdk8' TOGETHER=true
DURATION ?= 10m
TOGETHER ?= false
soak: jdks
	$(E2E) -v -run '^TestSoak$$/($(CASES))' -soak $(DURATION) -soak-together=$(TOGETHER)

# Counts full GCs and allocation stalls on a heap that is 85% full. For example: CASES=jdk25/G1
ROUNDS ?= 5
harmless: jdks
	$(E2E) -v -run '^TestNoMoreStallsThanWithoutTheAgent$$/$(CASES)' -harmless $(ROUNDS)

.PHONY: recordings

# Records what planning reads from each JDK, for the tests that replay it with no JVM.
# Without address randomisation the collectors' recordings are alike, and a third of the size.
# An early update of JDK 17 is among them, since its G1 has other symbols.
EARLY_17 = $${XDG_CACHE_HOME:-$$HOME/.cache}/heaptap/jdk/early-17
recordings: build/heaptap jdks
	@test -d "$(EARLY_17)" || micromamba create -q -y --no-deps -p "$(EARLY_17)" -c conda-forge openjdk=17.0.3
	setarch -R build/heaptap doctor "$(EARLY_17)/lib/jvm" --collector G1 --record testdata/recordings/jdk17.0.3.rec >/dev/null
	@mkdir -p testdata/recordings
	@set -e; scripts/jdks.sh list | while read -r major home; do \
		echo "recording JDK $$major"; \
		setarch -R build/heaptap doctor "$$home" --record testdata/recordings/jdk$$major.rec >/dev/null; \
	done

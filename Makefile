# heaptap needs Go, gcc and make to build, and one JDK to run its demo and tests.

TESTFLAGS ?=

.PHONY: all test lint clean jdks need-go need-gcc need-jdk FORCE

all: build/heaptap build/libheaptap.so

# Go's own cache knows what is stale, so these always run.
build/heaptap: FORCE | need-go
	CGO_ENABLED=0 go build -trimpath -o $@ ./cmd/heaptap

build/libheaptap.so: FORCE | need-go need-gcc
	@mkdir -p build
	scripts/link-agent.sh ./cmd/libheaptap $@

# Go's test cache does not see the agent that the tests build, so it is not used.
test: jdks | need-go need-gcc
	@$(MAKE) --no-print-directory need-jdk
	go test -trimpath -count=1 -timeout 22m $(TESTFLAGS) ./...
	@scripts/jdks.sh missing

jdks:
	@scripts/jdks.sh install

lint: | need-go need-gcc
	scripts/lint.sh

clean:
	rm -rf build dist

need-go:
	@command -v go >/dev/null || { echo "Go is missing: install Go $$(sed -n 's/^go //p' go.mod) and put go on PATH" >&2; exit 1; }

need-gcc:
	@command -v $${CC:-gcc} >/dev/null || { echo "gcc is missing: install it (Debian: apt-get install gcc libc6-dev)" >&2; exit 1; }

need-jdk:
	@scripts/jdks.sh home >/dev/null

-include mk/*.mk

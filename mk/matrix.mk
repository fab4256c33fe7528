.PHONY: workload

# The jar is committed, so that `heaptap matrix` builds and runs without javac.
# It carries its own source, which a test compares with the file.
workload: | need-jdk
	rm -rf build/workload && mkdir -p build/workload
	cp internal/matrix/workload/Workload.java build/workload
	jdk=$$(scripts/jdks.sh home) && cd build/workload && \
	$$jdk/bin/javac -nowarn --release 8 -g:none Workload.java && \
	$$jdk/bin/jar cfM ../../internal/matrix/workload/workload.jar *

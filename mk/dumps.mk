.PHONY: test-dumps bench-holders

# The peer of `heaptap holders`. It needs cargo, and takes about ten minutes to compile.
build/tools/bin/hprof-analyzer:
	cargo install --locked hprof-analyzer --version 0.3.2 --root build/tools

# e2e/dumps, with the retained sizes also compared with hprof-analyzer's.
test-dumps: build/tools/bin/hprof-analyzer jdks | need-go need-gcc
	go test -trimpath ./e2e/dumps -analyzer $(abspath $<)

bench-holders: build/tools/bin/hprof-analyzer
	$(MAKE) bench BENCH='-suites holders-dump,holders-pid -rounds 3 $(BENCH)'

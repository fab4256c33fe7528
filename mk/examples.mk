.PHONY: examples

examples: $(patsubst examples/%/main.go,build/lib%.so,$(wildcard examples/*/main.go))

build/lib%.so: examples/%/main.go FORCE | need-go need-gcc
	@mkdir -p build
	scripts/link-agent.sh ./examples/$* $@

# The agent as it is shipped: for each architecture, and for glibc 2.17 and later.

.PHONY: release
release: build/release/amd64/libheaptap.so build/release/arm64/libheaptap.so

build/release/%/libheaptap.so: FORCE | need-go
	scripts/release-agent.sh $* $@

# Installing from a clone, and building the packages. docs/fleet.md describes both.

PREFIX ?= /usr/local
DESTDIR ?=
DIST ?= dist
DIST_ARCHES ?= amd64 arm64

.PHONY: install uninstall dist

# What is the same on every architecture.
build/share: build/heaptap
	packaging/share.sh $@

build/release/%/heaptap: FORCE | need-go
	CGO_ENABLED=0 GOARCH=$* go build -trimpath -ldflags=-s -o $@ ./cmd/heaptap

install: build/heaptap build/libheaptap.so build/share
	packaging/install.sh build "$(DESTDIR)$(PREFIX)"

uninstall:
	packaging/uninstall.sh "$(DESTDIR)$(PREFIX)"

# A package is named for the version that Go stamps into its binaries.
dist: export GOFLAGS += -buildvcs=auto
dist: build/share $(foreach arch,$(DIST_ARCHES),build/release/$(arch)/heaptap build/release/$(arch)/libheaptap.so)
	packaging/dist.sh "$(DIST)" $(DIST_ARCHES)

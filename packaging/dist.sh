#!/bin/sh
# Packs the release builds of the given architectures as tar.gz, deb and rpm.
#
# usage: dist.sh FOLDER ARCH...
set -eu
dist=$1
shift

nfpm_version=v2.45.2
tools=${XDG_CACHE_HOME:-$HOME/.cache}/heaptap/nfpm-$nfpm_version
[ -x "$tools/nfpm" ] || GOBIN=$tools go install -trimpath "github.com/goreleaser/nfpm/v2/cmd/nfpm@$nfpm_version"

# Go stamps the tag into the binary, or else a version made of the commit's time and hash.
VERSION=${VERSION:-$(go version -m "build/release/$1/heaptap" | awk '$1 == "mod" && sub(/^v/, "", $3) { print $3 }')}
: "${VERSION:?this is not a git checkout, so name one: make dist VERSION=1.2.3}"
MAINTAINER=${MAINTAINER:-heaptap}
export VERSION MAINTAINER ARCH STAGE

mkdir -p "$dist"
rm -rf build/stage
for ARCH; do
	name=heaptap-$VERSION-linux-$ARCH
	STAGE=build/stage/$name
	packaging/install.sh "build/release/$ARCH" "$STAGE"
	tar -C build/stage --sort=name --owner=0 --group=0 --numeric-owner -czf "$dist/$name.tar.gz" "$name"
	for format in deb rpm; do
		"$tools/nfpm" package --config packaging/nfpm.yaml --packager $format --target "$dist"
	done
done
cd "$dist" && sha256sum heaptap* >SHA256SUMS

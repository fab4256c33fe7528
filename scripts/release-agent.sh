#!/bin/sh
# Builds the agent for release. It links against glibc 2.17, so that it loads on old systems too.
set -eu

case $#-${1:-} in
2-amd64) machine=x86_64 package=sysroot_linux-64 ;;
2-arm64) machine=aarch64 package=sysroot_linux-aarch64 ;;
*)
	echo "usage: $0 amd64|arm64 OUT.so" >&2
	exit 2
	;;
esac

need() {
	command -v "$1" >/dev/null || { echo "$1 is missing: $2" >&2; exit 1; }
}

export GOARCH="$1" CC=$machine-linux-gnu-gcc
need "$CC" "install it (Debian: apt-get install gcc-$(echo "$machine" | tr _ -)-linux-gnu)"

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/heaptap/glibc-2.17-$1
sysroot=$prefix/$machine-conda-linux-gnu/sysroot
if [ ! -d "$sysroot" ]; then
	need micromamba "install it; it fetches conda-forge's $package"
	micromamba create -q -y -p "$prefix" -c conda-forge "$package=2.17"
fi

# A cross compiler looks in its own C library before the sysroot, unless told otherwise.
export CFLAGS="--sysroot=$sysroot -nostdinc -isystem $($CC -print-file-name=include) -isystem $sysroot/usr/include"
libraries="--sysroot=$sysroot -B$sysroot/usr/lib64 -L$sysroot/lib64 -L$sysroot/usr/lib64"
export CGO_CFLAGS="-O2 $CFLAGS" CGO_LDFLAGS="$libraries" LDFLAGS="$libraries"
exec "$(dirname "$0")/link-agent.sh" ./cmd/libheaptap "$2"

#!/bin/sh
# Links a Go main package that calls agent.Start into a JVM agent library.
#
# -buildmode=c-shared would start Go as the library is loaded, with the JVM's environment and
# signal masks. So this takes a c-archive, removes Go's constructor and lets boot/ start Go.
#
# CC, OBJCOPY and GOARCH select a cross build. GO_LDFLAGS, CGO_CFLAGS and CGO_LDFLAGS are passed on.
set -eu

if [ $# -ne 2 ]; then
	echo "usage: $0 PACKAGE OUT.so" >&2
	exit 2
fi
package=$1
out=$2
boot=$(dirname "$0")/../agent/internal/boot
CC=${CC:-gcc}
OBJCOPY=${OBJCOPY:-$($CC -print-prog-name=objcopy)}
entry=_rt0_$(go env GOARCH)_linux_lib

mkdir -p "$(dirname "$out")"
work=$(mktemp -d "$out.XXXXXX")
trap 'rm -rf "$work"' EXIT

# A Go heap at a random address may lie where JDK 11's ZGC must have its own, and the JVM would not start.
# zstd links crypto/rand, whose later FIPS modules have a 32 MB variable that mlockall and RLIMIT_DATA count.
GOEXPERIMENT=norandomizedheapbase64 GOFIPS140=v1.0.0 CGO_ENABLED=1 CC=$CC go build -trimpath -buildmode=c-archive -tags osusergo,netgo \
	-ldflags "-w ${GO_LDFLAGS:-}" -o "$work/agent.a" "$package"
$OBJCOPY --remove-section .init_array \
	--globalize-symbol "$entry" --globalize-symbol runtime.sigtable "$work/agent.a"

# shellcheck disable=SC2086 # the flags are lists of words
$CC -O2 -Wall -Wextra -std=gnu11 -D_GNU_SOURCE -fPIC -shared ${CGO_CFLAGS:-} -DGO_ENTRY="$entry" \
	-o "$work/agent.so" "$boot"/*.c -Wl,--whole-archive "$work/agent.a" -Wl,--no-whole-archive \
	-Wl,--wrap=sigaction,--wrap=pthread_create,--wrap=pthread_attr_init,--wrap=mmap,--version-script="$boot/exports.map" \
	-Wl,-soname,libheaptap.so,-Bsymbolic,--build-id,-z,nodelete,-z,now,-z,defs,-z,noexecstack \
	${CGO_LDFLAGS:-} -pthread -ldl

# A rename leaves alone the old file, which a running JVM may have mapped.
mv -f "$work/agent.so" "$out"

#!/bin/sh
# Installs the two binaries in FROM, and build/share, under PREFIX.
#
# install(1) makes a new file, so a running JVM keeps the library that it has mapped.
set -eu
from=$1 prefix=$2
umask 022

install -D -m 755 "$from/heaptap" "$prefix/bin/heaptap"
install -D -m 644 "$from/libheaptap.so" "$prefix/lib/heaptap/libheaptap.so"
(cd build && find share -type f) | while read -r file; do
	install -D -m 644 "build/$file" "$prefix/$file"
done

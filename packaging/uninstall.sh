#!/bin/sh
# Removes what install.sh put under PREFIX.
set -eu
cd "$1"

rm -f bin/heaptap lib/heaptap/libheaptap.so share/man/man1/heaptap.1.gz share/man/man1/heaptap-*.1.gz \
	share/bash-completion/completions/heaptap share/zsh/site-functions/_heaptap share/fish/vendor_completions.d/heaptap.fish
rm -rf share/doc/heaptap
[ ! -d lib/heaptap ] || rmdir --ignore-fail-on-non-empty lib/heaptap

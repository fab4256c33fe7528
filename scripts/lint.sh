#!/bin/sh
# Runs the pinned golangci-lint: conda-forge's build where micromamba is present, else from source.
set -eu

version=2.12.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/heaptap/golangci-lint-$version

if [ ! -x "$prefix/bin/golangci-lint" ]; then
	if command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$prefix" -c conda-forge "golangci-lint=$version"
	else
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
fi
# Results are cached with their paths, so two checkouts must not share them.
# So is cgo's output, which Go shares between checkouts under -trimpath.
export GOLANGCI_LINT_CACHE="$PWD/build/lint-cache"
GOFLAGS="${GOFLAGS:-} -trimpath=false" exec "$prefix/bin/golangci-lint" run "$@"

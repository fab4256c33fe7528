#!/bin/sh
# Makes the folder that is installed as PREFIX/share: completions, man pages and the manual.
set -eu
share=$1
doc=$share/doc/heaptap

rm -rf "$share"
mkdir -p "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d" "$share/man/man1" "$doc"
build/heaptap completion bash >"$share/bash-completion/completions/heaptap"
build/heaptap completion zsh >"$share/zsh/site-functions/_heaptap"
build/heaptap completion fish >"$share/fish/vendor_completions.d/heaptap.fish"
CGO_ENABLED=0 go run -trimpath ./cmd/heaptap/internal/manpages "$share/man/man1"
gzip -9n "$share"/man/man1/*
cp -R README.md docs deploy "$doc"
find "$doc" -name '*.go' -delete

# The licences of the libraries that are linked in ask for their notices to go along.
go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u |
	{ echo "go $(go env GOROOT)"; cat; } | while read -r module dir; do
	find "$dir" -maxdepth 1 -type f \( -name 'LICENSE*' -o -name 'COPYING*' -o -name 'NOTICE*' \) \
		-exec install -D -m 644 -t "$doc/third-party/$module" {} +
done

.PHONY: docs fuzz

# Rewrites the pages that are generated from code. A test fails while one is stale.
docs: | need-go
	go test -trimpath ./cmd/heaptap/internal/ui/cli ./internal/options -run 'Current|Manual' -update

FUZZTIME ?= 30s

# go test runs only each fuzz test's seeds, and fuzzes one at a time.
fuzz: | need-go
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9]*\).*/\1/p' $$file); do \
			echo "$$file: $$name"; \
			go test -trimpath -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x $$(dirname $$file); \
		done; \
	done

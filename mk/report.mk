.PHONY: check-page

# Type-checks the report's scripts, compares the copy of uPlot with npm's, and installs axe-core for the tests. Needs Node.js.
check-page:
	cd cmd/heaptap/internal/ui/report && npm ci --no-audit --no-fund && npm run check

.PHONY: check-page

# Type-checks the report's scripts, and compares the copy of uPlot with npm's. Needs Node.js.
check-page:
	cd internal/report && npm ci --no-audit --no-fund && npm run check

.PHONY: check-page

# Type-checks the report's scripts, and compares the copy of uPlot with npm's. Needs Node.js.
check-page:
	cd cmd/heaptap/internal/ui/report && npm ci --no-audit --no-fund && npm run check

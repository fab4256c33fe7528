.PHONY: graph-soak

# Takes a thousand graphs in a row of each of seven busy JVMs.
graph-soak: jdks | need-go need-gcc
	go test -trimpath -timeout 3h ./e2e/graph -run TestCapturesUnderLoad -captures 1000

.PHONY: test-attach

# The long form of e2e/control: 200 rounds of attach and detach under constant GC on each collector.
test-attach: jdks | need-go need-gcc
	go test -trimpath -timeout 2h ./e2e/control -rounds 200 -all-jdks

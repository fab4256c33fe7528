.PHONY: real real-bugs

# The suites on software from Maven Central; docs/heap-is-growing.md has their results. They need mvn.
real: real-bugs

# For example: make real-bugs BUGS='-run TestBugs/Jetty -bugs.jdk 25 -bugs.collector Parallel'
BUGS ?=
real-bugs: jdks | need-go need-gcc
	go test -trimpath -count=1 -timeout 30m -parallel 6 ./e2e/bugs -v -bugs $(BUGS)

.PHONY: demo

# `scripts/jdks.sh home` prints the JDK to run it with.
demo: all | need-jdk
	@echo "the demo program is not written yet" >&2; exit 1

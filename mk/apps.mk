.PHONY: real real-apps real-spring

APPS_BENCH = $(MAKE) --no-print-directory bench

real: real-apps

# Real applications from Maven Central. docs/production.md describes them.
real-apps:
	$(APPS_BENCH) BENCH='-suites app-healthy -collectors G1 -objects 2k -shapes spring,spring+otel+jfr,spring+datadog,lucene,spark,kotlin,scala'
	$(APPS_BENCH) BENCH='-suites app-healthy -collectors G1 -objects 10k -shapes kafka'
	$(APPS_BENCH) BENCH='-suites app-leaks -collectors G1 -objects 1k -shapes kotlin,scala'

real-spring:
	$(APPS_BENCH) BENCH='-suites app-healthy -collectors G1 -objects 2k -shapes spring'

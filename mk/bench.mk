# make bench BENCH='-suites full -collectors G1 -shapes map -objects 10M'; BENCH=-help lists the flags.
BENCH ?=

.PHONY: bench
bench: build/heaptap build/libheaptap.so | need-jdk
	go build -trimpath -o build/bench ./bench
	build/bench $(BENCH)

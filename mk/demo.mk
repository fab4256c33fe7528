.PHONY: demo corpus

DEMO := build/demo

demo: all | need-jdk
	@rm -rf $(DEMO) && mkdir -p $(DEMO)/classes
	@"$$(scripts/jdks.sh home)/bin/javac" -d $(DEMO)/classes testdata/demo/com/shop/Shop.java
	"$$(scripts/jdks.sh home)/bin/java" -Xms512m -Xmx512m -agentpath:build/libheaptap.so=file=$(DEMO)/shop.htap -cp $(DEMO)/classes com.shop.Shop stay | \
		{ read -r pid && build/heaptap graph "$$pid" --pause; status=$$?; kill "$$pid"; exit $$status; }
	@echo
	build/heaptap histo $(DEMO)/shop.htap --top 6
	@echo
	build/heaptap diff $(DEMO)/shop.htap --top 6
	@echo
	build/heaptap leaks $(DEMO)/shop.htap
	@echo
	build/heaptap report $(DEMO)/shop.htap -o $(DEMO)/shop.html
	@echo
	build/heaptap holders $(DEMO)/shop.htap --top 3

# `make test` runs each program of testdata/leaks in one setting; this runs it in all of them.
corpus: jdks | need-go need-gcc
	go test -trimpath ./e2e -run TestLeak -count 1 -timeout 60m -corpus.all

PKGS ?= ./...

.PHONY: test lint

test:
	go test -timeout 60m $(PKGS)

lint:
	"$$(go -C hack tool -n golangci-lint)" run $(PKGS)

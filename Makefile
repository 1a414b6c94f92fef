# The packages that test and race work on.
PKGS ?= ./...
# The folder of real CRDs that `make corpus` reads.
CORPUS ?= ../shared/corpus
# What `make dist` builds for.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# The soak's flags, such as -seed 7.
SOAK ?=

.PHONY: build dist demo test race lint generate bench soak corpus

build:
	go build -o bin/ ./cmd/ctrlgen

dist:
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags='-s -w' -o "dist/$$os-$$arch/" ./cmd/ctrlgen || exit; \
	done

demo:
	go generate ./examples/template/...
	go run ./internal/cmd/demo

# One package at a time: most start an API server or the compiler, and keep two cores busy by themselves.
test:
	go test -p 1 -timeout 60m $(PKGS)

race:
	go test -p 1 -timeout 60m -race $(PKGS)

lint:
	linter=$$(go -C hack tool -n golangci-lint) && "$$linter" run ./... && cd bench && "$$linter" run ./...

generate:
	go generate ./...
	go -C bench generate ./...

bench:
	go -C bench run ./generate
	go -C bench run ./controllers
	go -C bench run ./chart

soak:
	go -C bench run ./soak $(SOAK)

corpus:
	go run ./internal/cmd/corpus $(CORPUS)

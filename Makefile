# The packages that test and race work on.
PKGS ?= ./...
# The folder of real CRDs that `make corpus` reads.
CORPUS ?= ../shared/corpus
# What `make dist` builds for.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# The soak's flags, such as -seed 7.
SOAK ?=
# The minor versions of Kubernetes that `make matrix` tests on, the tests that it runs, and where it keeps the servers.
KUBERNETES ?= 1.30 1.34
MATRIX ?= -run 'TestG[0-9]' ./runtime/...
SERVERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ctrlgen/matrix
# The versions of client-go that `make matrix` tests with, each on the Go that it asks for, and the tests that it runs.
CLIENT_GO ?= 0.34.0 0.35.0 0.36.0 0.37.2
CLIENT_GO_TESTS ?= TestMatrix
# The tests that follow the manual from an empty folder. `make matrix` runs them, and `make test` does not.
MANUAL = ^Test(Installing|TutorialCanBeFollowed|SnippetsRun)
# The commit that `make bench` measures beside this checkout, and that `make matrix` upgrades from.
FIRST_RELEASE = 9893f58
# How often `make explore` runs each test.
COUNT ?= 1

.PHONY: build dist demo test explore matrix matrix-upgrade matrix-manual matrix-helm-3 race lint generate bench soak corpus

# The tests build projects in temporary folders. Under -trimpath these share compiled packages with each other and with
# this checkout. The rest saves the linker the debugger's tables, and the compiler and the API servers most of their garbage
# collections. `make bench` gets none of this.
SHARED_BUILD = demo test explore matrix-upgrade matrix-manual matrix-helm-3 race lint generate
$(SHARED_BUILD): export GOFLAGS := $(shell go env GOFLAGS) -trimpath -ldflags=-s
$(SHARED_BUILD): export GOGC = 400
test: export GOGC = 1000
test: export GOMEMLIMIT = 1GiB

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

# Three packages at a time, so that two cores are busy while the runtime's tests wait.
test:
	go test -p 3 -timeout 60m -skip '$(MANUAL)' $(PKGS)

# The examples under every disturbance, and so the fixes of the planted bugs. COUNT=20 looks for false alarms.
explore:
	go test -p 1 -count $(COUNT) -timeout 0 -tags explore -run '^TestExplore' ./examples/...
	go test -count $(COUNT) -timeout 0 -run '^TestExplorePassesTheirFixes$$' ./runtime/ctrltest -explore-every-plan

# Each cell is a target, so `make -k matrix` goes on after a failure and `make matrix-kubernetes-1.30` runs one.
matrix: $(KUBERNETES:%=matrix-kubernetes-%) $(CLIENT_GO:%=matrix-client-go-%) matrix-helm-3 matrix-manual matrix-upgrade

matrix-helm-3:
	go test -count 1 -timeout 60m ./examples -run 'Chart' -helm 3

matrix-manual:
	go test -count 1 -timeout 60m ./cmd/ctrlgen -run '$(MANUAL)'

matrix-upgrade: bin/first-release
	go test -tags matrix -count 1 -timeout 60m ./cmd/ctrlgen -run TestUpgrade -first-release "$(CURDIR)/bin/first-release"

matrix-client-go-%:
	go test -tags matrix -count 1 -timeout 60m ./cmd/ctrlgen -run '$(CLIENT_GO_TESTS)' -client-go v$*

matrix-kubernetes-%: $(SERVERS)/%/installed
	"$(SERVERS)/$*/bin/kube-apiserver" --version
	KUBEBUILDER_ASSETS="$(SERVERS)/$*/bin" go test -p 1 -count 1 -timeout 60m $(MATRIX)

.PRECIOUS: $(SERVERS)/%/installed
$(SERVERS)/%/installed:
	@command -v micromamba >/dev/null || { \
		echo "Kubernetes $* comes from conda-forge, and micromamba is not on PATH. Install it, or put kube-apiserver," >&2; \
		echo "kube-controller-manager and etcd in $(@D)/bin and create the file $@." >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(@D).new" --override-channels --channel conda-forge 'kubernetes-server=$*' etcd
	mkdir -p "$(@D)/bin"
	for name in kube-apiserver kube-controller-manager etcd; do mv "$(@D).new/bin/$$name" "$(@D)/bin/" || exit; done
	rm -r "$(@D).new"
	touch "$@"

race:
	go test -p 1 -timeout 60m -race $(PKGS)

# The linter's cache is keyed by content but holds paths, so one that is shared reports another checkout's files.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	linter=$$(go -C hack tool -n golangci-lint) && "$$linter" run ./... && cd bench && "$$linter" run ./...

generate:
	go generate ./...
	go -C bench generate ./...

bin/first-release:
	mkdir -p $@.new
	git archive --output $@.tar $(FIRST_RELEASE)
	tar -xf $@.tar -C $@.new
	rm $@.tar
	mv $@.new $@

bench: bin/first-release
	go -C bench run ./generate
	go -C bench run ./project
	go -C bench run ./controllers
	go -C bench run ./webhook
	go -C bench run ./chart

soak:
	go -C bench run ./soak $(SOAK)

corpus:
	go run ./internal/cmd/corpus $(CORPUS)

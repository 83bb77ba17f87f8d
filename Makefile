# Homebrew keeps Postgres's programs off PATH.
export PATH := $(PATH)$(subst $() :,:,$(addprefix :,$(wildcard /opt/homebrew/opt/postgresql*/bin /usr/local/opt/postgresql*/bin)))

.PHONY: help run test bench lint generate

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

run: ## Build and start the dashboard; ARGS="--listen 127.0.0.1:9000" adds flags
	@.ci/install $(if $(and $(LOCKLAB_STORE_URL),$(LOCKLAB_POSTGRES_URL)),,postgres) $(if $(LOCKLAB_REDIS_URL),,redis)
	go build -o locklab .
	exec ./locklab serve $(ARGS)

test: ## Test on real servers and real browsers; TESTFLAGS=-race adds flags
	@.ci/install postgres redis mysql chromium firefox nginx ps
	go test -p 2 -parallel 4 -timeout 20m $(TESTFLAGS) ./...

bench: ## Measure the strategies against pgbench, sysbench, redis-benchmark, vegeta and wrk, then pages and commands
	@.ci/install postgres redis mysql pgbench isolationtester redis-benchmark sysbench wrk
	GOBIN="$(CURDIR)/.cache/bin" go install github.com/tsenart/vegeta/v12@v12.13.0
	go run ./runner/bench
	go test -p 1 -timeout 60m -run '^$$' -bench . ./...

lint: ## Check Go, templates, JavaScript, CSS and scripts
	@.ci/lint

generate: ## Compile templates/*.templ to Go
	go tool templ generate

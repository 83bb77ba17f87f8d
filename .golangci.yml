version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # A deferred rollback fails as a matter of course after a commit.
        - (github.com/jackc/pgx/v5.Tx).Rollback
        - (*database/sql.Tx).Rollback
    misspell:
      locale: UK
      # Only comments: CSS, SQL and the libraries spell the American way.
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Each package may import those of ours that it lists, and no other. docs/architecture.md has the picture.
      rules:
        leaves:
          files: ["**/runner/{history,stats,words}/*.go", "**/runner/sell/**", "**/{migrations,static}/*.go", "**/templates/highlight/*.go", "!$test"]
          <<: &only
            list-mode: lax
            deny: [{ pkg: locklab, desc: imports go one way; see docs/architecture.md }]
        pure:
          files: ["**/runner/{audit,load,spec}/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/words$]
        record:
          files: ["**/runner/record/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/stats$, locklab/runner/words$, locklab/runner/audit$]
        measure:
          files: ["**/runner/measure/**", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/stats$, locklab/runner/words$, locklab/runner/audit$, locklab/runner/record$, locklab/runner/measure/witness$]
        judge:
          files: ["**/runner/judge/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/stats$, locklab/runner/audit$, locklab/runner/record$]
        report:
          files: ["**/runner/report/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/stats$, locklab/runner/words$, locklab/runner/audit$, locklab/runner/record$, locklab/runner/judge$]
        renderers:
          files: ["**/runner/report/*/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/spec$, locklab/runner/words$, locklab/runner/audit$, locklab/runner/record$, locklab/runner/measure$, locklab/runner/report$, locklab/runner/report/terminal$]
        target:
          files: ["**/runner/target/**", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/words$, locklab/runner/load$, locklab/runner/record$, locklab/runner/target$, locklab/runner/target/mysql$, locklab/runner/target/postgres$, locklab/runner/target/redis$]
        probe:
          files: ["**/runner/probe/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/words$, locklab/runner/load$, locklab/runner/record$, locklab/runner/sell/batch$, locklab/runner/target$, locklab/runner/target/http$, locklab/runner/target/mysql$, locklab/runner/target/postgres$, locklab/runner/target/redis$]
        strategy:
          files: ["**/runner/strategy/**", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/audit$, locklab/runner/load$, locklab/runner/record$, locklab/runner/sell/batch$, locklab/runner/probe$, locklab/runner/strategy/script$, locklab/runner/target$, locklab/runner/target/http$, locklab/runner/target/mysql$, locklab/runner/target/postgres$, locklab/runner/target/redis$]
        explore:
          files: ["**/runner/explore/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/stats$, locklab/runner/words$, locklab/runner/audit$, locklab/runner/load$, locklab/runner/record$, locklab/runner/measure/witness$, locklab/runner/probe$, locklab/runner/target$, locklab/runner/target/redis$, locklab/runner/target/space$]
        instance:
          files: ["**/runner/instance/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/load$, locklab/runner/record$, locklab/runner/probe$, locklab/runner/explore$, locklab/runner/strategy$, locklab/runner/strategy/script$, locklab/runner/target$, locklab/runner/target/space$]
        runner:
          files: ["**/runner/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/words$, locklab/runner/audit$, locklab/runner/record$, locklab/runner/measure$, locklab/runner/probe$, locklab/runner/explore$, locklab/runner/strategy$, locklab/runner/instance$, locklab/runner/stats$, locklab/runner/target$, locklab/runner/target/]
        queue:
          files: ["**/runner/queue/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner$, locklab/runner/spec$, locklab/runner/record$]
        embedded:
          files: ["**/runner/embedded/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/target$]
        store:
          files: ["**/store/*.go", "!$test"]
          <<: *only
          allow: [locklab/migrations$, locklab/runner/spec$, locklab/runner/audit$, locklab/runner/record$, locklab/runner/instance$, locklab/runner/queue$, locklab/runner/target$, locklab/runner/target/postgres$]
        templates:
          files: ["**/templates/*.go", "**/templates/chart/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/history$, locklab/runner/spec$, locklab/runner/stats$, locklab/runner/words$, locklab/runner/audit$, locklab/runner/record$, locklab/runner/judge$, locklab/runner/report$, locklab/static$, locklab/templates/]
        service:
          files: ["**/web/service/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/spec$, locklab/runner/words$, locklab/runner/audit$, locklab/runner/record$, locklab/runner/report$, locklab/runner/report/, locklab/runner/strategy$, locklab/runner/queue$, locklab/store$, locklab/templates$]
        web:
          files: ["**/web/*.go", "!$test"]
          <<: *only
          allow: [locklab/runner/spec$, locklab/runner/words$, locklab/runner/audit$, locklab/runner/record$, locklab/runner/report$, locklab/runner/report/export$, locklab/runner/strategy$, locklab/runner/queue$, locklab/static$, locklab/store$, locklab/templates$, locklab/web/service$]
        sell:
          files: ["**/runner/sell/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/jackc/pgx/v5]
        no-io:
          files: ["**/templates/**", "**/runner/{judge,measure}/**", "!$test"]
          deny:
            - { pkg: database/sql, desc: these work on what they are given }
            - { pkg: github.com/jackc/pgx, desc: these work on what they are given }
            - { pkg: github.com/redis/rueidis, desc: these work on what they are given }
            - { pkg: net/http, desc: these work on what they are given }
            - { pkg: os, desc: these work on what they are given }
        testbed:
          files: ["!$test", "!**/runner/bench/**"]
          deny:
            - { pkg: locklab/runner/testbed, desc: testbed is for tests and benchmarks }
  exclusions:
    presets: [comments, std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [locklab]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true

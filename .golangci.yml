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
      # Imports go one way; docs/architecture.md has the picture.
      rules:
        history:
          files: ["**/runner/history/**"]
          deny:
            - { pkg: locklab, desc: history is plain records and imports nothing of ours }
          allow: [locklab/runner/history$]
          list-mode: lax
        pure:
          files: ["**/runner/load/**", "**/runner/audit/**", "**/runner/stats/**", "!$test"]
          deny:
            - { pkg: locklab, desc: "load, audit and stats know only history" }
          allow: [locklab/runner/history$]
          list-mode: lax
        runner:
          files: ["**/runner/**", "!$test"]
          deny:
            - { pkg: locklab/store, desc: runner declares the small interface it needs }
            - { pkg: locklab/migrations, desc: only store knows its schema }
            - { pkg: locklab/web, desc: runner knows nothing of pages }
            - { pkg: locklab/templates, desc: runner knows nothing of pages }
            - { pkg: locklab/static, desc: runner knows nothing of pages }
        store:
          files: ["**/store/**", "!$test"]
          deny:
            - { pkg: locklab/web, desc: store knows nothing of pages }
            - { pkg: locklab/templates, desc: store knows nothing of pages }
        templates:
          files: ["**/templates/**", "!$test"]
          deny:
            - { pkg: locklab/store, desc: templates render what they are given }
            - { pkg: locklab/web$, desc: web imports templates }
            - { pkg: database/sql, desc: templates do no I/O }
            - { pkg: github.com/jackc/pgx, desc: templates do no I/O }
            - { pkg: github.com/redis/rueidis, desc: templates do no I/O }
            - { pkg: github.com/uptrace/bun, desc: templates do no I/O }
            - { pkg: net/http, desc: templates do no I/O }
            - { pkg: os, desc: templates do no I/O }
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

version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    testifylint:
      disable: [float-compare, require-error]
    # Imports point down the table in docs/architecture.md, never up.
    # Tests may import higher layers, to exercise a package within the service.
    depguard:
      rules:
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tollboard/tollboard/internal
          deny: &above
            - {pkg: github.com/tollboard/tollboard, desc: "imports point down the layout table"}
        engine:
          files: ["${base-path}/engine/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tollboard/tollboard/internal
            - github.com/tollboard/tollboard/engine
          deny: *above
        scripting:
          files: ["${base-path}/scripting/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tollboard/tollboard/internal
            - github.com/tollboard/tollboard/engine
            - github.com/tollboard/tollboard/scripting
          deny: *above
        store:
          files: ["${base-path}/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tollboard/tollboard/internal
            - github.com/tollboard/tollboard/engine
            - github.com/tollboard/tollboard/scripting
            - github.com/tollboard/tollboard/store
          deny: *above
        leaderboard:
          files: ["${base-path}/leaderboard/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tollboard/tollboard/internal
            - github.com/tollboard/tollboard/engine/reply
            - github.com/tollboard/tollboard/scripting/compiled
            - github.com/tollboard/tollboard/store
            - github.com/tollboard/tollboard/leaderboard
          deny: *above
        limits:
          files: ["${base-path}/limits/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tollboard/tollboard/internal
            - github.com/tollboard/tollboard/engine/reply
            - github.com/tollboard/tollboard/scripting/compiled
            - github.com/tollboard/tollboard/store
            - github.com/tollboard/tollboard/limits
          deny: *above
        httpapi:
          files: ["${base-path}/httpapi/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tollboard/tollboard$
            - github.com/tollboard/tollboard/internal
            - github.com/tollboard/tollboard/engine/reply
            - github.com/tollboard/tollboard/engine/journal
            - github.com/tollboard/tollboard/store
            - github.com/tollboard/tollboard/leaderboard
            - github.com/tollboard/tollboard/limits
            - github.com/tollboard/tollboard/httpapi
          deny: *above
        server:
          files: ["${base-path}/server/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tollboard/tollboard/internal
            - github.com/tollboard/tollboard/engine
            - github.com/tollboard/tollboard/scripting
            - github.com/tollboard/tollboard/store
            - github.com/tollboard/tollboard/leaderboard
            - github.com/tollboard/tollboard/limits
            - github.com/tollboard/tollboard/httpapi
            - github.com/tollboard/tollboard/server
          deny: *above
        scorefile:
          files: ["${base-path}/leaderboard/scorefile/**", "!$test"]
          deny:
            - {pkg: github.com/tollboard/tollboard/store, desc: "scorefile knows no store"}
        fasthttp:
          files: ["$all", "!${base-path}/httpapi/internal/transport/**", "!$test"]
          deny:
            - {pkg: github.com/valyala/fasthttp, desc: "only the transport uses fasthttp"}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tollboard/tollboard]

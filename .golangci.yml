version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    # The import rules of docs/architecture.md.
    depguard:
      rules:
        model:
          files: ["**/internal/policy/*.go", "!$test"]
          deny:
          - {pkg: github.com/scalesync/scalesync, desc: the model imports nothing of ours}
          - {pkg: os$, desc: the model does no I/O}
          - {pkg: net, desc: the model does no I/O}
        git:
          files: ["**/sources/git/*.go", "!$test"]
          deny:
          - {pkg: github.com/scalesync/scalesync, desc: the Git source imports nothing of ours}
        on-the-model:
          list-mode: lax
          files: ["**/internal/render/*.go", "**/sources/manifest/*.go", "**/sources/internal/poll/*.go", "!$test"]
          allow: [github.com/scalesync/scalesync/internal/policy]
          deny:
          - {pkg: github.com/scalesync/scalesync, desc: this package may import only the model}
        audit:
          list-mode: lax
          files: ["**/audit/*.go", "!$test"]
          allow: [github.com/scalesync/scalesync/internal/policy, github.com/scalesync/scalesync/internal/render]
          deny:
          - {pkg: github.com/scalesync/scalesync, desc: the audit log may import only the model and render}
        platforms:
          list-mode: lax
          files: ["**/sources/*/*.go", "!$test"]
          allow: [github.com/scalesync/scalesync/internal/policy, github.com/scalesync/scalesync/sources/internal/poll]
          deny:
          - {pkg: github.com/scalesync/scalesync, desc: a platform may import only the model and poll}
        planner:
          list-mode: strict
          files: ["**/syncer/internal/plan/*.go", "!$test"]
          allow: [cmp, errors, fmt, maps, math, reflect, slices, strings, time, github.com/scalesync/scalesync/internal/policy, github.com/scalesync/scalesync/audit]
        syncer:
          list-mode: lax
          files: ["**/syncer/*.go", "!$test"]
          allow: [github.com/scalesync/scalesync/internal/policy, github.com/scalesync/scalesync/audit, github.com/scalesync/scalesync/syncer/internal/plan]
          deny:
          - {pkg: github.com/scalesync/scalesync, desc: "the syncer may import only the model, the planner and the audit log"}
        rewind:
          list-mode: lax
          files: ["**/syncer/rewind/*.go", "!$test"]
          allow: [github.com/scalesync/scalesync/internal/policy, github.com/scalesync/scalesync/audit, github.com/scalesync/scalesync/syncer]
          deny:
          - {pkg: github.com/scalesync/scalesync, desc: "rewind may import only the syncer, the planner, the model and the audit log"}
        commands:
          list-mode: lax
          files: ["**/cmd/scalesync/*.go", "!$test"]
          allow: [github.com/scalesync/scalesync/internal/app]
          deny:
          - {pkg: github.com/scalesync/scalesync, desc: the commands may import only app}
        no-platform:
          list-mode: lax
          files: ["**/internal/policy/*.go", "**/audit/*.go", "**/syncer/*.go", "**/sources/manifest/*.go", "**/sources/internal/poll/*.go", "!$test"]
          allow: [k8s.io/client-go/util/workqueue]
          deny:
          - {pkg: k8s.io, desc: this package names no platform}
          - {pkg: github.com/aws, desc: this package names no platform}
          - {pkg: github.com/Azure, desc: this package names no platform}
          - {pkg: golang.org/x/oauth2, desc: this package names no platform}
    forbidigo:
      analyze-types: true
      forbid:
      - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$', msg: the planner has no clock}
      - {pattern: '^(audit\.(Store|Tx|Open)|policy\.(Provider|View))$', msg: the planner has no store or provider}
  exclusions:
    rules:
    - {linters: [forbidigo], path-except: ^syncer/internal/plan/}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

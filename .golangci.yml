version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # In lax mode a package is refused if it is denied, unless a longer prefix allows it.
      rules:
        leaves:
          list-mode: lax
          files: ["${base-path}/jvmversion/*.go", "${base-path}/internal/javaname/*.go", "${base-path}/internal/mem/*.go", "!$test"]
          deny: &own
            - pkg: github.com/heaptap/heaptap
              desc: imports go one way; docs/architecture.md has the layers
        models:
          list-mode: lax
          files: ["${base-path}/snapshot/**", "${base-path}/graph/**", "!$test"]
          deny: *own
          allow:
            - github.com/heaptap/heaptap/graph
            - github.com/heaptap/heaptap/internal/javaname
            - github.com/heaptap/heaptap/internal/mem
            - github.com/heaptap/heaptap/snapshot
        symbols-and-asm:
          list-mode: lax
          files: ["${base-path}/symbols/*.go", "${base-path}/asm/*.go", "!$test"]
          deny: *own
          allow:
            - github.com/heaptap/heaptap/internal/mem
            - github.com/heaptap/heaptap/internal/runtimefree
        vmvars:
          list-mode: lax
          files: ["${base-path}/vmvars/*.go", "!$test"]
          deny: *own
          allow:
            - github.com/heaptap/heaptap/internal/mem
            - github.com/heaptap/heaptap/symbols
        oop:
          list-mode: lax
          files: ["${base-path}/oop/*.go", "!$test"]
          deny: *own
          allow:
            - github.com/heaptap/heaptap/internal/mem
            - github.com/heaptap/heaptap/internal/runtimefree
            - github.com/heaptap/heaptap/jvmversion
            - github.com/heaptap/heaptap/vmvars
        hook:
          list-mode: lax
          files: ["${base-path}/hook/**", "!$test"]
          deny: *own
          allow:
            - github.com/heaptap/heaptap/asm
            - github.com/heaptap/heaptap/hook
            - github.com/heaptap/heaptap/internal/mem
            - github.com/heaptap/heaptap/internal/runtimefree
            - github.com/heaptap/heaptap/jvmversion
            - github.com/heaptap/heaptap/oop
            - github.com/heaptap/heaptap/symbols
            - github.com/heaptap/heaptap/vmvars
        agent:
          list-mode: lax
          files: ["${base-path}/agent/**", "${base-path}/cmd/libheaptap/**", "!$test"]
          deny:
            - { pkg: net$, desc: the agent opens no socket }
            - { pkg: net/http, desc: the agent opens no socket }
            - { pkg: github.com/heaptap/heaptap/internal/jvm, desc: that drives a JVM from outside }
        agent-parts:
          list-mode: lax
          files: ["${base-path}/agent/internal/**", "!$test"]
          deny:
            - { pkg: github.com/heaptap/heaptap/agent$, desc: "the session owns its parts, and no part calls back into it" }
        outside-the-jvm:
          list-mode: lax
          files: ["${base-path}/cmd/heaptap/**", "${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: github.com/heaptap/heaptap/agent, desc: "the agent runs inside the JVM, and needs cgo" }
        formats:
          list-mode: lax
          files: ["${base-path}/cmd/heaptap/internal/formats/**", "${base-path}/cmd/heaptap/internal/analysis/**", "!$test"]
          deny:
            - { pkg: github.com/heaptap/heaptap/cmd/heaptap/internal/ui, desc: "views import analyses and formats, not the reverse" }
          allow:
            - github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table
        test-support:
          list-mode: lax
          files: ["!${base-path}/e2e/**", "!${base-path}/internal/testing/**", "!$test"]
          deny:
            - { pkg: github.com/heaptap/heaptap/internal/testing, desc: only tests may import it }
        examples:
          list-mode: lax
          files: ["${base-path}/examples/**", "!$test"]
          deny:
            - { pkg: github.com/heaptap/heaptap/internal, desc: an example uses the public packages only }
        foreign-memory:
          list-mode: lax
          files: ["!${base-path}/internal/mem/*.go", "!${base-path}/agent/internal/bridge/**", "!${base-path}/agent/internal/{alert,heapwalk,hotspot,probe}/**", "!$test"]
          deny:
            - { pkg: unsafe, desc: "internal/mem is the one door to foreign memory, cgo's arguments aside" }
  exclusions:
    presets: [std-error-handling]
    rules:
      # Assembly calls these, which the linter cannot see.
      - { path: ^asm/, linters: [unused] }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true

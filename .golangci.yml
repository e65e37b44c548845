version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gochecknoglobals, gochecknoinits, misspell, nilerr, nolintlint, unconvert]
  settings:
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [fiber, fibers]
    depguard:
      rules:
        machine:
          files: ["**/machine/**", "!$test"]
          deny:
            - { pkg: weft/lib, desc: hardware imports only machine }
            - { pkg: weft/bindings, desc: hardware imports only machine }
            - { pkg: weft/repl, desc: hardware imports only machine }
            - { pkg: github.com/yuin/gopher-lua, desc: only bindings and repl know Lua }
        lib:
          files: ["**/lib/**", "!**/var/lib/**"]
          deny:
            - { pkg: weft/bindings, desc: libraries import only lib and machine }
            - { pkg: weft/repl, desc: libraries import only lib and machine }
            - { pkg: github.com/yuin/gopher-lua, desc: only bindings and repl know Lua }
        portable:
          files: ["**/lib/{fm,mb,mcast,tm,federate,rti,mxn}/**", "!$test"]
          deny:
            - { pkg: weft/machine/wormhole, desc: see a machine only through fabric }
            - { pkg: weft/machine/switched, desc: see a machine only through fabric }
            - { pkg: weft/machine/t9000, desc: see a machine only through fabric }
            - { pkg: weft/machine/flink, desc: see a machine only through fabric }
            - { pkg: weft/machine/loggp, desc: see a machine only through fabric }
        bindings:
          files: ["**/bindings/**"]
          deny:
            - { pkg: weft/repl, desc: the front ends sit above the bindings }
  exclusions:
    rules:
      - path: _test\.go
        linters: [gochecknoglobals]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

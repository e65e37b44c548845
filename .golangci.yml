version: "2"
linters:
  default: standard
  # The one global state is the C library's, in bindings/c/channel.c. Its Go has none.
  enable: [depguard, errorlint, forbidigo, gochecknoglobals, gochecknoinits, misspell, nilerr, nolintlint, unconvert]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^lua\.(LTable\.(RawGet|RawGetInt|RawSet|Next|ForEach|Len|MaxN|Insert|Remove)|LState\.(RawGet|RawGetInt|RawSet|Next|ForEach|ObjLen))$
          msg: it does not see a sparse table's indices; use lua51's Get, At, Set, Next and Len
        - pattern: ^api\.(Call\.L|Runtime\.VM)$
          msg: a family reaches the interpreter through package api
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [fiber, fibers, randomized] # as the sources spell them
    depguard:
      # In a lax rule the longer of a matching allow and a matching deny wins.
      rules:
        main:
          files: ["${base-path}/*.go"]
          list-mode: lax
          allow: [weft/repl]
          deny: [{ pkg: weft/, desc: main only wires up repl }]
        bindings:
          files: ["${base-path}/bindings/**"]
          list-mode: lax
          allow: [weft/bindings, weft/lib/, weft/machine/]
          deny: [{ pkg: weft/, desc: bindings import only lib and machine }]
        lib:
          files: ["${base-path}/lib/**"]
          list-mode: lax
          allow: [weft/lib/, weft/machine/]
          deny: [{ pkg: weft/, desc: libraries import only lib and machine }]
        machine:
          files: ["${base-path}/machine/**"]
          list-mode: lax
          allow: [weft/machine/]
          deny: [{ pkg: weft/, desc: hardware imports only machine }]
        scripts:
          files: ["${base-path}/scripts/**"]
          deny: [{ pkg: weft/, desc: scripts holds only Lua }]
        lua:
          files:
            - $all
            - "!${base-path}/bindings/*.go"
            - "!${base-path}/bindings/internal/{api,lua51}/**"
          deny:
            - { pkg: github.com/yuin/gopher-lua, desc: carry Lua's values with package api }
            - { pkg: weft/bindings/internal/lua51, desc: reach the interpreter through package api }
        portable:
          files: ["${base-path}/lib/{fm,mb,mcast,tm,federate,mxn,internal/names,internal/tree,internal/wire}/**", "!$test"]
          list-mode: lax
          allow: [weft/machine/fabric, weft/machine/sim, weft/machine/units]
          deny: [{ pkg: weft/machine/, desc: RTI-Kit and MxN see a machine only through fabric }]
        unsafe: # go:linkname needs this import too
          files:
            - $all
            - "!${base-path}/bindings/c/bridge.go" # cgo imports it, so this rule keeps cgo out of every other file
            - "!${base-path}/bindings/c/internal/calls/unsafe.go"
            - "!${base-path}/bindings/internal/lua51/unsafe.go"
            - "!${base-path}/lib/mxn/unsafe.go"
            - "!${base-path}/machine/internal/cache/unsafe.go"
          deny: [{ pkg: unsafe, desc: it is kept in the files named unsafe.go; see docs/architecture.md }]
  exclusions:
    rules:
      - path: _test\.go
        linters: [gochecknoglobals]
      - path: ^bindings/([^/]+\.go|internal/api/)
        linters: [forbidigo]
        text: a family reaches the interpreter
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

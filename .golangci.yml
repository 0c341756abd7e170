version: "2"
run:
  tests: true
  build-tags: [generated] # bench/app
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - path: \.resolvers\.go$ # gqlgen writes their signatures
        text: unused-parameter
formatters:
  enable: [gofmt, goimports]

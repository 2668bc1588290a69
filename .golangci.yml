version: "2"
linters:
  default: standard
  enable: [errorlint, lll, misspell, nolintlint, unconvert, usetesting]
  settings:
    lll:
      line-length: 120
    staticcheck:
      # avo is written to be imported this way, so that it reads as assembly.
      dot-import-whitelist: [github.com/mmcloughlin/avo/build, github.com/mmcloughlin/avo/operand]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]

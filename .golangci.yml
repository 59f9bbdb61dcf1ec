version: "2"
linters:
  default: standard
  exclusions:
    rules:
      # JSON v2 has this option, which staticcheck does not know yet.
      - linters: [staticcheck]
        text: "unknown `embed` tag option"
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

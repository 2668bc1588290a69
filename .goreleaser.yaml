version: 2
project_name: wtaonnx
builds:
  - main: ./cmd/wtaonnx
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [nodynamic] # the HEIC and AVIF decoders would otherwise link to the system's C library
    ldflags: [-s -w]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
archives:
  - format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, LICENSE, docs/**/*, docs/*.md, cmd/wtaonnx/sample/NOTICE.md, internal/onnxpb/LICENSE.onnx]

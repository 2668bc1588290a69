# Other runtimes that the tests and benchmarks compare with, and the linters.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.10.0
  - torchvision=0.25.0
  - onnx=1.21.0
  - onnxruntime=1.24.2
  - onnxscript=0.5.6
  - onnx2torch=1.5.15
  - numpy=2.5.4
  - pillow=12.3.0
  - ruff=0.16.9
  - mypy=1.20.0
  - golangci-lint=2.12.2

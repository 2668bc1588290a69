# Other runtimes that the tests and benchmarks compare with, and Python's linters.
channels:
  - conda-forge
dependencies:
  - python=3.11 # the newest ONNX Runtime is built for it
  - pytorch-cpu=2.10.0 # the ONNX exporter of 2.13 needs a later onnx-ir than conda-forge has
  - torchvision=0.26.0
  - onnx=1.21.0
  - onnxruntime=1.26.0
  - onnxscript=0.5.6
  - onnx2torch=1.5.15
  - numpy=2.4.6
  - pillow=12.3.0
  - ruff=0.16.9
  - mypy=2.3.0

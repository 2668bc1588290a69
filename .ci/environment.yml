# Other runtimes that the tests and benchmarks compare with, and Python's linters.
channels:
  - conda-forge
dependencies:
  - python=3.11 # the one for which all of these have their newest builds
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0
  - onnx=1.22.0
  - onnxruntime=1.26.0
  - onnxscript=0.5.6
  - onnx2torch=1.5.15
  - numpy=2.4.6
  - pillow=12.3.0
  - ruff=0.16.9
  - mypy=2.3.0

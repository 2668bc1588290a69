"""Run each ONNX file named in ONNX Runtime, and print "finite" if its outputs are."""

import sys

import numpy as np
import onnxruntime

for path in sys.argv[1:]:
    session = onnxruntime.InferenceSession(path)
    given = session.get_inputs()[0]
    shape = [size if isinstance(size, int) and size > 0 else 64 if axis else 1 for axis, size in enumerate(given.shape)]
    samples = np.random.default_rng(0).random(shape).astype(np.float16 if "float16" in given.type else np.float32)
    outputs = [output for output in session.run(None, {given.name: samples}) if isinstance(output, np.ndarray)]
    print("finite" if outputs and all(output.dtype.kind != "f" or np.isfinite(output).all() for output in outputs) else "broken")

"""Checks ONNX files and runs them in ONNX Runtime.

The argument is a JSON file that lists jobs. The result is a JSON list with, for
each job, the values of the model's first tensor output, or of the value named.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime


def run(job: dict[str, Any]) -> list[float]:
    model = onnx.load(job["Path"])
    if job["Check"]:
        onnx.checker.check_model(model, full_check=True)
    if job["Value"] and job["Value"] not in [v.name for v in model.graph.output]:
        model.graph.output.add().name = job["Value"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    runtime = onnxruntime.InferenceSession(model.SerializeToString(), options)
    declared = runtime.get_inputs()[0]
    dtype = np.float16 if declared.type == "tensor(float16)" else np.float32
    samples = np.array(job["Input"], dtype)
    feed = {declared.name: np.resize(samples, job["Shape"])}
    names = [v.name for v in runtime.get_outputs()]
    results = dict(zip(names, runtime.run(None, feed), strict=True))
    values: list[float] = np.ravel(results[job["Value"] or names[0]]).tolist()
    return values


if __name__ == "__main__":
    print(json.dumps([run(job) for job in json.loads(Path(sys.argv[1]).read_text())]))

"""Loads an ONNX file with onnx2torch, and reports its parameters and its logits."""

import json
import sys
from pathlib import Path

import onnx
import onnx2torch
import torch

job = json.loads(Path(sys.argv[1]).read_text())
model = onnx2torch.convert(onnx.load(job["Path"])).eval()
logits = model(torch.tensor(job["Input"]).reshape(job["Shape"]))
parameters = sum(p.numel() for p in model.parameters() if p.requires_grad)
print(json.dumps({"Parameters": parameters, "Logits": logits.flatten().tolist()}))

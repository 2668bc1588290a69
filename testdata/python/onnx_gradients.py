"""Computes the gradients of an ONNX classifier with PyTorch, in float64.

The argument is a JSON file that lists jobs. For each, the output has the
gradients of the mean cross-entropy for the weights asked for, as raw float32.
A weight is named by the output of the node that reads it, and its position.
Normalisations use the batch's statistics, and dropout is off.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx.reference import ReferenceEvaluator
from torch import Tensor
from torch.nn import functional as F

Attrs = dict[str, Any]


def pad(x: Tensor, pads: list[int], value: float = 0) -> Tensor:
    axes = len(pads) // 2
    pairs = [pads[i + side] for i in reversed(range(axes)) for side in (0, axes)]
    return F.pad(x, pairs, value=value)


def window_pads(x: Tensor, kernel: list[int], a: Attrs) -> list[int]:
    if a.get("auto_pad") != b"SAME_UPPER":
        return list(a.get("pads", [0] * 4))
    total = [
        max(0, (math.ceil(n / s) - 1) * s + k - n)
        for n, k, s in zip(x.shape[2:], kernel, a.get("strides", [1, 1]), strict=True)
    ]
    return [t // 2 for t in total] + [t - t // 2 for t in total]


def apply(op: str, v: list[Any], a: Attrs, batch: int) -> Any:
    x, strides = v[0], a.get("strides", [1, 1])
    match op:
        case "Conv":
            x = pad(x, window_pads(x, v[1].shape[2:], a))
            dilations, groups = a.get("dilations", 1), a.get("group", 1)
            return F.conv2d(x, v[1], v[2], strides, 0, dilations, groups)
        case "MaxPool":
            x = pad(x, window_pads(x, a["kernel_shape"], a), -math.inf)
            ceil = bool(a.get("ceil_mode"))
            return F.max_pool2d(x, a["kernel_shape"], strides, ceil_mode=ceil)
        case "AveragePool":
            assert not any(window_pads(x, a["kernel_shape"], a))
            return F.avg_pool2d(x, a["kernel_shape"], strides)
        case "GlobalAveragePool":
            return x.mean((2, 3), keepdim=True)
        case "ReduceMean":
            axes = a.get("axes") or v[1].tolist()
            return x.mean(axes, keepdim=bool(a.get("keepdims", 1)))
        case "BatchNormalization":
            return F.batch_norm(x, None, None, v[1], v[2], True, eps=a["epsilon"])
        case "LayerNormalization":
            return F.layer_norm(x, v[1].shape, v[1], v[2], a["epsilon"])
        case "Gather":  # only ConvNeXt has one, which undoes a Reshape of its pooled features
            return x[:, :, None, None]
        case "Gemm":
            return F.linear(x, v[1] if a.get("transB") else v[1].T, v[2])
        case "Clip":
            return F.hardtanh(x, v[1].item(), v[2].item())
        case "HardSigmoid":
            return F.hardtanh(x * a.get("alpha", 0.2) + a.get("beta", 0.5), 0, 1)
        case "HardSwish" | "Gelu":
            return getattr(F, op.lower())(x)
        case "ImageScaler":
            return x * a["scale"] + torch.tensor(a["bias"]).reshape(-1, 1, 1)
        case "Add" | "Sub" | "Mul" | "Div" | "MatMul":
            return getattr(torch, op.lower())(x, v[1])
        case "Relu" | "Sigmoid" | "Erf":
            return getattr(torch, op.lower())(x)
        case "Identity" | "Dropout" | "Cast":
            return x
        case "Concat":
            return torch.cat([t for t in v if t is not None], a["axis"])
        case "Pad":
            return pad(x, a.get("pads") or v[1].tolist())
        case "Transpose":
            return x.permute(a["perm"])
        case "Flatten" | "Squeeze":
            return x.flatten(1)
        case "Reshape":
            # In these classifiers, every computed value is reshaped to one row a sample.
            return x.reshape(batch, -1)
    raise NotImplementedError(op)


def gradients(job: dict[str, Any]) -> list[Tensor]:
    model = onnx.load(job["Path"])
    graph = model.graph
    constants = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
    samples = torch.tensor(job["Input"], dtype=torch.float64).reshape(job["Shape"])
    values = {job["InputName"]: samples}
    opsets = {o.domain: o.version for o in model.opset_import}
    leaves = {}
    for node in graph.node:
        out = node.output[0]
        if all(name in constants for name in node.input if name):
            alone = onnx.GraphProto(node=[node])
            results: Any = ReferenceEvaluator(alone, opsets).run(list(node.output), constants)
            constants.update(zip(node.output, results, strict=True))
            continue
        if node.op_type == "Shape" or not any(name in values for name in node.input):
            continue  # only Reshape reads such values here, and it needs none
        inputs: list[Any] = [None] * max(3, len(node.input))
        for i, name in enumerate(node.input):
            inputs[i] = values.get(name)
            if name in constants:
                inputs[i] = torch.tensor(constants[name])
                if inputs[i].is_floating_point():
                    inputs[i] = leaves[out, i] = inputs[i].double().requires_grad_()
        attrs = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        values[out] = apply(node.op_type, inputs, attrs, len(samples))
        if out == job["Value"]:
            break
    logits = values[job["Value"]].flatten(1)
    loss = F.cross_entropy(logits, torch.arange(len(samples)) % logits.shape[1])
    wanted = [leaves[w["Output"], w["Position"]] for w in job["Weights"]]
    return list(torch.autograd.grad(loss, wanted))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for each in json.loads(Path(sys.argv[1]).read_text()):
        for grad in gradients(each):
            sys.stdout.buffer.write(grad.numpy().astype(np.float32).tobytes())

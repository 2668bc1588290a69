"""Compute with PyTorch what a wtaonnx model should: logits, gradients and losses.

Usage: torch_reference.py CASES.json. Prints one result for each case, as JSON.
The arithmetic is in float64, so the reference adds no error of its own.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def padded(x: Tensor, attrs: dict[str, Any], value: float) -> Tensor:
    """Apply ONNX's pads, which list every start and then every end."""
    axes = x.dim() - 2
    pads = attrs["pads"]
    return F.pad(x, [pads[i + side] for i in reversed(range(axes)) for side in (0, axes)], value=value)


def apply(op: str, attrs: dict[str, Any], x: Tensor, *rest: Tensor) -> Tensor:
    """Compute one node in training mode."""
    flat = x.dim() == 3
    match op:
        case "Conv":
            conv = F.conv1d if flat else F.conv2d
            bias = rest[1] if len(rest) > 1 else None
            dilation, groups = attrs.get("dilations", 1), attrs.get("group", 1)
            return conv(padded(x, attrs, 0), rest[0], bias, attrs["strides"], 0, dilation, groups)
        case "MaxPool":
            largest = F.max_pool1d if flat else F.max_pool2d
            return largest(padded(x, attrs, -torch.inf), attrs["kernel_shape"], attrs["strides"])
        case "AveragePool":
            mean = F.avg_pool1d if flat else F.avg_pool2d
            return mean(x, attrs["kernel_shape"], attrs["strides"], attrs["pads"][: x.dim() - 2], False, False)
        case "GlobalAveragePool":
            return x.mean(tuple(range(2, x.dim())), keepdim=True)
        case "BatchNormalization":
            return F.batch_norm(x, rest[2], rest[3], rest[0], rest[1], True, 1 - attrs["momentum"], attrs["epsilon"])
        case "Gemm":
            return F.linear(x, *rest)
        case "Relu":
            return F.relu(x)
        case "Flatten":
            return x.flatten(1)
        case "Add":
            return x + rest[0]
        case "Mul":
            return x * rest[0]
    raise ValueError(op)


def run(case: dict[str, Any]) -> dict[str, Any]:
    """Train one model on one batch."""
    model = case["Model"]
    tensors = {
        name: torch.tensor(t["Floats"], dtype=torch.float64).reshape(t["Shape"]).requires_grad_(t["Role"] == 1)
        for name, t in model["Tensors"].items()
    }
    parameters = {name: t for name, t in tensors.items() if t.requires_grad}
    channels, *size = model["Input"]["Shape"]
    samples = torch.tensor(case["Samples"], dtype=torch.float64).reshape(-1, *size, channels).movedim(-1, 1)
    optimizer = {
        "sgd": lambda: torch.optim.SGD(parameters.values(), case["Rate"]),
        "momentum": lambda: torch.optim.SGD(parameters.values(), case["Rate"], momentum=0.9),
        "adamw": lambda: torch.optim.AdamW(
            [{"params": [t], "weight_decay": case["Decay"] * (t.dim() > 1)} for t in parameters.values()], case["Rate"]
        ),
    }[case["Optimizer"]]()
    result: dict[str, Any] = {"Losses": []}
    for step in range(case["Steps"]):
        values = {model["Input"]["Name"]: samples, **tensors}
        for node in model["Nodes"]:
            values[node["Outputs"][0]] = apply(node["Op"], node["Attrs"], *(values[name] for name in node["Inputs"]))
        outputs, labels = values[model["Output"]], torch.tensor(case["Labels"])
        loss = F.cross_entropy(outputs, labels)
        if case["Hinge"]:
            loss = F.relu(1 - (2 * F.one_hot(labels) - 1) * outputs).square().mean()
        optimizer.zero_grad()
        loss.backward()
        result["Losses"].append(loss.item())
        if step == 0:
            result["Logits"] = values[model["Output"]].flatten().tolist()
            result["Grads"] = {name: t.grad.flatten().tolist() for name, t in parameters.items() if t.grad is not None}
        optimizer.step()
        for name, t in parameters.items():
            if norm := model["Tensors"][name]["FilterNorm"]:
                t.data = norm * F.normalize(t.data.flatten(1)).reshape(t.shape)
    result["Final"] = {name: t.flatten().tolist() for name, t in tensors.items()}
    return result


if __name__ == "__main__":
    torch.set_num_threads(1)
    json.dump([run(case) for case in json.loads(Path(sys.argv[1]).read_text())], sys.stdout)

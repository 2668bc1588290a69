"""PyTorch's and ONNX Runtime's side of the benchmark, driven by lines of JSON."""

import copy
import json
import shutil
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnxruntime
import stages
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

Forms = dict[str, Callable[[], Any]]
CLOCK, FOLDER = time.process_time if sys.argv[1] == "true" else time.perf_counter, Path(sys.argv[2])


def in_each_precision(make: Callable[[], Forms]) -> Forms:
    """Add forms under bfloat16 autocast, where the processor has instructions for it."""
    forms = make()
    if networks.has_bfloat16():
        forms |= {f"{name} bfloat16": torch.autocast("cpu", torch.bfloat16)(form) for name, form in make().items()}
    return forms


def exported(name: str, sample: Tensor, fold: bool) -> nn.Module:
    """Make a network, and save it for the other side."""
    model = networks.named(name, sample)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            (sample,),
            FOLDER / "model.onnx",
            dynamo=False,
            do_constant_folding=fold,
            input_names=["x"],
            dynamic_axes={"x": {0: "batch"}},
        )
    return model


def training(request: dict[str, Any], images: Tensor) -> Forms:
    """One SGD step on a random batch."""
    original, labels = exported(request["network"], images[:1], fold=False), torch.tensor(request["labels"])

    def form(compiled: bool) -> Callable[[], None]:
        model = copy.deepcopy(original).train()
        optimizer = torch.optim.SGD(model.parameters(), 0.01, fused=True)
        forward = torch.compile(model) if compiled else model

        def step() -> None:
            chosen = torch.randint(len(images), (request["batch"],))
            loss = F.cross_entropy(forward(images[chosen].to(memory_format=torch.channels_last)), labels[chosen])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        return step

    return in_each_precision(lambda: {"eager": form(False)} | ({"compiled": form(True)} if request["compile"] else {}))


def competing(request: dict[str, Any], images: Tensor) -> Forms:
    """One step of the paper's rule, in each way that tensors can express it."""
    filters, channels = int(request["network"]), images.shape[1]

    def patches(x: Tensor) -> Tensor:
        return x.unfold(2, 5, 1).unfold(3, 5, 1).permute(0, 2, 3, 1, 4, 5).reshape(-1, channels * 25)

    def scatter(x: Tensor, w: Tensor) -> Tensor:
        rows = patches(x)
        return torch.zeros_like(w).index_add_(0, (rows @ w.T).max(1).indices, rows)

    def convolve(x: Tensor, w: Tensor) -> Tensor:
        kernels = w.view(filters, channels, 5, 5).to(memory_format=torch.channels_last)
        winners = F.conv2d(x.to(memory_format=torch.channels_last), kernels).permute(0, 2, 3, 1).max(3).indices
        return torch.zeros_like(w).index_add_(0, winners.flatten(), patches(x))

    def one_hot(x: Tensor, w: Tensor) -> Tensor:
        kernels = w.view(filters, channels, 5, 5).to(memory_format=torch.channels_last)
        x = x.to(memory_format=torch.channels_last)
        responses = F.conv2d(x, kernels)
        won = responses.eq_(responses.amax(1, keepdim=True))
        return conv2d_weight(x.to(won.dtype), kernels.shape, won).reshape(filters, -1)

    def form(sums: Callable[[Tensor, Tensor], Tensor]) -> Callable[[], object]:
        w = F.normalize(torch.randn(filters, channels * 25))
        return lambda: w.copy_(F.normalize(w + 5e-6 * sums(images[torch.randint(len(images), (100,))], w)))

    ways = {"matmul": scatter, "conv": convolve, "one-hot": one_hot} | ({"compiled": torch.compile(convolve)} if request["compile"] else {})
    return in_each_precision(lambda: {name: form(way) for name, way in ways.items()})


def inferring(request: dict[str, Any], images: Tensor) -> Forms:
    """One call of ONNX Runtime."""
    if request["network"].endswith(".onnx"):
        shutil.copy(request["network"], FOLDER / "model.onnx")
    else:
        exported(request["network"], images[:1], fold=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(FOLDER / "model.onnx", options)
    feed = {session.get_inputs()[0].name: images[: request["batch"]].contiguous().numpy()}
    return {"ONNX Runtime": lambda: session.run(None, feed)}


def label_free(request: dict[str, Any], images: Tensor) -> Forms:
    """All the stages in turn, with the seconds that each takes."""

    @torch.no_grad()
    def form() -> list[float]:
        times = [CLOCK()]
        wide = stages.Wide(images)
        times.append(CLOCK())
        plain, views = wide.features(images), wide.features(stages.mirrored(images))
        times.append(CLOCK())
        embedded = stages.project(plain, views)
        times.append(CLOCK())
        stages.solve(embedded, torch.tensor(request["labels"][:100]))
        return np.diff([*times, CLOCK()]).tolist()

    return in_each_precision(lambda: {"eager": form})


def median_seconds(unit: Callable[[], object], seconds: float) -> float:
    """Time a turn, after a unit that warms up."""
    unit()
    laps: list[float] = []
    while sum(laps) < seconds:
        start = CLOCK()
        unit()
        laps.append(CLOCK() - start)
    return statistics.median(laps)


def main() -> None:
    """Answer requests until the input ends."""
    torch.set_flush_denormal(True)
    warnings.filterwarnings("ignore", "Sparse")
    print(json.dumps(networks.has_bfloat16()), flush=True)
    forms: Forms = {}
    for line in sys.stdin:
        request = json.loads(line)
        if "form" in request:
            unit = forms[request["form"]]
            parts = unit() if request["work"] == "stages" else None
            print(json.dumps({"Seconds": sum(parts) if parts else median_seconds(unit, request["seconds"]), "Parts": parts}), flush=True)
            continue
        torch.compiler.reset()
        channels, height, width = request["shape"]
        pixels = torch.from_numpy(np.fromfile(FOLDER / "samples", "<f4"))
        images = pixels.view(-1, height, width, channels).permute(0, 3, 1, 2)
        forms = {"train": training, "wta": competing, "infer": inferring, "stages": label_free}[request["work"]](request, images)
        print(json.dumps(list(forms)), flush=True)


if __name__ == "__main__":
    main()

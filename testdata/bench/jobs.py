"""Python's side of the commands in jobs.go. Usage: jobs.py CPU_TIME PRECISION JOB ARGUMENT...

It prints the seconds that the job took, without Python's start and its imports.
"""

import gzip
import json
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnx
import onnxruntime
import stages
import torch
import torch._dynamo  # optimisers import it when they are first made
import torch.nn.functional as F
import torchvision  # noqa: F401
from PIL import Image
from torch import Tensor, nn


def idx(folder: str, name: str, header: int) -> Tensor:
    """Read the bytes of one of MNIST's files."""
    return torch.frombuffer(bytearray(gzip.decompress(Path(folder, f"{name}-ubyte.gz").read_bytes())), dtype=torch.uint8)[header:]


def train(folder: str, arch: str, step_count: str, most_wrong: str) -> None:
    """Run a fixed recipe on MNIST, and fail unless it is accurate."""
    steps, model = int(step_count), networks.named(arch, torch.zeros(1, 1, 28, 28))
    for p in model.parameters():
        p.data = nn.init.kaiming_normal_(p.data) if p.dim() > 1 else p.data.zero_()

    def logits(images: Tensor) -> Tensor:
        return model((images / 255).to(memory_format=torch.channels_last))

    images, labels = idx(folder, "train-images-idx3", 16).view(-1, 1, 28, 28), idx(folder, "train-labels-idx1", 8).long()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0, fused=True)
    for step, chosen in enumerate(torch.randperm(len(images)).view(-1, 100)[:steps]):
        progress = (step + 0.5) / steps
        optimizer.param_groups[0]["lr"] = 0.003 * min(progress / 0.15, (1 - progress) / 0.85)
        optimizer.zero_grad()
        F.cross_entropy(logits(images[chosen]), labels[chosen], label_smoothing=0.1).backward()
        optimizer.step()
    with torch.inference_mode():
        guesses = torch.cat([logits(x).argmax(1) for x in idx(folder, "t10k-images-idx3", 16).view(-1, 100, 1, 28, 28)])
    if (error := (guesses != idx(folder, "t10k-labels-idx1", 8)).float().mean()) > float(most_wrong):
        sys.exit(f"the error is {error}")


def decoded(folder: str, side: int) -> Tensor:
    """Decode a folder of JPEG files on all threads. The decoder shrinks them as far as it can."""

    def read(file: Path) -> Any:
        image = Image.open(file)
        image.draft("RGB", (side, side))
        return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BILINEAR))

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        each = pool.map if torch.get_num_threads() > 1 else map
        return torch.from_numpy(np.stack(list(each(read, sorted(Path(folder).rglob("*.jpg")))))).permute(0, 3, 1, 2)


def outputs(model: onnx.ModelProto, folder: str, side: int) -> Tensor:
    """Run files through ONNX Runtime."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = ({session.get_inputs()[0].name: (x / 255).contiguous().numpy()} for x in decoded(folder, side).split(8))
    return torch.from_numpy(np.concatenate([session.run(None, feed)[0] for feed in feeds]))


def predict(model: str, folder: str) -> None:
    """Classify tiles."""
    Path("out.json").write_text(json.dumps(outputs(onnx.load(model), folder, 64).softmax(1).tolist()))


def embed(file: str, folder: str) -> None:
    """Save what a classifier's head receives for photographs."""
    model = onnx.load(file)
    model.graph.output[0].CopyFrom(onnx.ValueInfoProto(name=model.graph.node.pop().input[0]))
    np.save("out.npy", outputs(model, folder, 224))


def load(folder: str) -> None:
    """Read photographs at 224×224."""
    decoded(folder, 224)


@torch.no_grad()
def pick(folder: str) -> None:
    """Embed tiles, smooth them over their links, and list the nearest to each of 100 centres."""
    x = stages.embed(decoded(folder, 64) / 255)
    x = F.normalize(stages.spread(x, x))
    centres = x[torch.randperm(len(x))[:100]]
    for _ in range(10):
        centres = F.normalize((1e-4 * centres).index_add_(0, (x @ centres.T).argmax(1), x))
    Path("out.json").write_text(json.dumps((centres @ x.T).argmax(1).tolist()))


def default(folder: str, arch: str, step_count: str) -> None:
    """The main work of the default recipe: solve, then train with Muon on 100 labels and the solved model's guesses.

    It leaves out the checks, the compact network's pretraining, all changes but mirrors, fresh guesses and calibration.
    """
    files = sorted(Path(folder, "train").rglob("*.jpg"))
    order, classes = torch.randperm(len(files)), sorted({file.parent.name for file in files})
    images, labels = decoded(f"{folder}/train", 64)[order] / 255, torch.tensor([classes.index(files[i].parent.name) for i in order[:100]])
    with torch.no_grad():
        x = stages.embed(images)
        labels = torch.cat([labels, (x[100:] @ stages.solve(x, labels)[-1][:, -len(classes) :]).argmax(1)])
    model = networks.named(arch, images[:1]).train()
    hidden = [p for p in model.parameters() if p.dim() == 4][1:]
    matrices = [p.detach().permute(0, 2, 3, 1).view(len(p), -1) for p in hidden]
    rest = [p for p in model.parameters() if all(p is not other for other in hidden)]
    optimizers = torch.optim.Muon(matrices, 0.002, ns_steps=3), torch.optim.AdamW(rest, 0.002, fused=True)
    for _ in range(int(step_count)):
        chosen = torch.cat([torch.randint(100, (16,)), torch.randint(len(images), (48,))])
        model.zero_grad()
        F.cross_entropy(model(stages.mirrored(images[chosen])), labels[chosen], label_smoothing=0.1).backward()
        for matrix, p in zip(matrices, hidden, strict=True):
            matrix.grad = None if p.grad is None else p.grad.permute(0, 2, 3, 1).reshape(len(p), -1)
        for optimizer in optimizers:
            optimizer.step()
    with torch.no_grad():
        Path("out.json").write_text(json.dumps(model.eval()(decoded(f"{folder}/test", 64) / 255).argmax(1).tolist()))
    torch.save(model.state_dict(), "out.pt")


def pretrain(folder: str) -> None:
    """Learn ResNet-18's first layer: 32 steps of WTA on 20,000 whitened patches."""
    model: Any = networks.named("resnet18", torch.zeros(1, 3, 32, 32))
    images = decoded(folder, 224)
    windows = images.unfold(2, 7, 2).unfold(3, 7, 2)
    which, row, column = (torch.randint(n, (20_000,)) for n in (len(images), 109, 109))
    patches = windows[which, :, row, column].flatten(1) / 255
    patches -= patches.mean(1, keepdim=True)
    patches -= patches.mean(0)
    values, vectors = torch.linalg.eigh(patches.T @ patches / len(patches))
    whitening = vectors * (values + 0.1 * values.mean()).rsqrt() @ vectors.T
    batches = (patches @ whitening).view(4, -1, 147)
    filters = F.normalize(batches[0, :64])
    for step in range(32):
        best, winners = (batches[step % 4] @ filters.T).max(1)
        sums = torch.zeros_like(filters).index_add_(0, winners, batches[step % 4])
        filters = F.normalize(filters + 64 / best.sum() / (1 + step // 4 / 4) * sums)
    with torch.no_grad():
        model.conv1.weight.copy_(F.normalize(filters @ whitening).view(64, 3, 7, 7))
        model.bn1.train().momentum = None
        for batch in images[:128].split(16):
            model.bn1(model.conv1(batch / 255))
    torch.save(model.state_dict(), "out.pt")


if __name__ == "__main__":
    torch.manual_seed(0)
    clock = time.process_time if sys.argv[1] == "true" else time.perf_counter
    jobs: list[Callable[..., None]] = [train, default, predict, embed, load, pick, pretrain]
    warnings.filterwarnings("ignore", "Sparse")
    start = clock()
    with torch.autocast("cpu", torch.bfloat16, enabled=sys.argv[2] == "bfloat16", cache_enabled=False):
        {job.__name__: job for job in jobs}[sys.argv[3]](*sys.argv[4:])
    print(clock() - start)

"""Python's side of the commands in jobs.go. Usage: jobs.py CPU_TIME JOB ARGUMENT...

It prints the seconds that the job took, without Python's start and its imports.
"""

import gzip
import json
import os
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnxruntime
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
    for step, chosen in enumerate(torch.cat([torch.randperm(len(images)) for _ in range(2)]).view(steps, 100)):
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
        return torch.from_numpy(np.stack(list(each(read, sorted(Path(folder).iterdir()))))).permute(0, 3, 1, 2)


def predict(model: str, folder: str) -> None:
    """Classify files with ONNX Runtime."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model, options)
    logits = [session.run(None, {"x": (x / 255).contiguous().numpy()})[0] for x in decoded(folder, 32).split(16)]
    Path("out.json").write_text(json.dumps(torch.from_numpy(np.concatenate(logits)).softmax(1).tolist()))


def copies(source: str, target: str, count: str) -> None:
    """Copy some of the small JPEG files to one folder."""
    os.mkdir(target)
    for i, file in enumerate(sorted(Path(source).rglob("*.jpg"))[: int(count)]):
        Path(target, f"{i}.jpg").write_bytes(file.read_bytes())


def photographs(source: str, target: str, count: str) -> None:
    """Write JPEG files of 500×375, each a mosaic of small photographs."""
    files, chance = sorted(Path(source).rglob("*.jpg")), random.Random(1)
    os.mkdir(target)
    for i in range(int(count)):
        mosaic = Image.new("RGB", (256, 192))
        for tile, file in enumerate(chance.sample(files, 48)):
            mosaic.paste(Image.open(file), (tile % 8 * 32, tile // 8 * 32))
        mosaic.resize((500, 375)).save(Path(target, f"{i}.jpg"), quality=90)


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
    jobs: list[Callable[..., None]] = [train, predict, pretrain, copies, photographs]
    start = clock()
    {job.__name__: job for job in jobs}[sys.argv[2]](*sys.argv[3:])
    print(clock() - start)

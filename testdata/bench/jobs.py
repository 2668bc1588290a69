"""PyTorch's side of the whole jobs in jobs.go. Usage: jobs.py JOB THREADS ARGUMENT..."""

import gzip
import random
import resource
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networks
import torch
import torch.nn.functional as F
from torch import Tensor, nn


def idx(folder: str, name: str, header: int) -> Tensor:
    """Read the bytes of one of MNIST's files."""
    return torch.frombuffer(bytearray(gzip.decompress(Path(folder, f"{name}-ubyte.gz").read_bytes())), dtype=torch.uint8)[header:]


def mnist_99(folder: str) -> None:
    """Run the same fixed recipe, and fail unless it reaches 99%."""
    steps = 1200
    model = networks.paper(25)
    for p in model.parameters():
        p.data = nn.init.kaiming_normal_(p.data) if p.dim() > 1 else p.data.zero_()
        if p.dim() == 4:
            p.data = p.data.to(memory_format=torch.channels_last)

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
    if (error := (guesses != idx(folder, "t10k-labels-idx1", 8)).float().mean()) > 0.01:
        sys.exit(f"the error is {error}")


def decoded(folder: str, *steps: Any) -> Tensor:
    """Decode class folders with two workers."""
    from torchvision import datasets, transforms

    images = datasets.ImageFolder(folder, transforms.Compose([*steps, transforms.PILToTensor()]))
    return torch.cat([batch for batch, _ in torch.utils.data.DataLoader(images, 250, num_workers=2)])


def photographs(source: str, target: str) -> None:
    """Write 1,000 JPEG files of 500×375, each a mosaic of small photographs."""
    from PIL import Image

    files = sorted(Path(source).rglob("*.jpg"))
    Path(target, "all").mkdir(parents=True)
    chance = random.Random(1)
    for i in range(1000):
        mosaic = Image.new("RGB", (256, 192))
        for tile, file in enumerate(chance.sample(files, 48)):
            mosaic.paste(Image.open(file), (tile % 8 * 32, tile // 8 * 32))
        mosaic.resize((500, 375)).save(Path(target, "all", f"{i}.jpg"), quality=90)


def pretrain(_model: str, folder: str, out: str) -> None:
    """Learn ResNet-18's first layer: 32 steps of WTA on 20,000 whitened patches."""
    from torchvision import transforms

    model: Any = networks.named("resnet18")
    images = decoded(folder, transforms.Resize((224, 224)))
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
        model.bn1.momentum = None
        for batch in images[:128].split(16):
            model.bn1(model.conv1(batch / 255))
    torch.save(model.state_dict(), out)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(int(sys.argv[2]))
    jobs: dict[str, Callable[..., object]] = {"mnist-99": mnist_99, "load": decoded, "photographs": photographs, "pretrain": pretrain}
    jobs[sys.argv[1]](*sys.argv[3:])
    print(f"{sys.argv[1]}, PyTorch: peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss} kB", file=sys.stderr)

"""The networks that the benchmark times."""

import re
from collections.abc import Iterator

import torch
from torch import Tensor, nn

PAPERS = {"paper": 25, "paper-100": 100}


def has_bfloat16() -> bool:
    """Tell whether the processor has instructions for it, and PyTorch may use them."""
    return torch.cpu._is_avx512_bf16_supported() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def layers(arch: str) -> Iterator[nn.Module]:
    """Read the layers of `wtaonnx train --arch`. Max pooling goes before ReLU, which gives the same result sooner."""
    words = re.sub(r"relu,(maxpool\w+)", r"\1,relu", arch).split(",") + ["dense10"]
    for i, word in enumerate(words):
        (kind, size), *rest = re.findall(r"([a-z]+)(\d*)", word)
        given = {letter: int(digits) for letter, digits in rest}
        match kind:
            case "conv":
                normalised = next(w for w in words[i + 1 :] if not w.startswith("maxpool")) == "bn"
                yield nn.LazyConv2d(int(size), given["k"], given.get("s", 1), given.get("p", 0), bias=not normalised)
            case "maxpool" | "avgpool":
                yield (nn.MaxPool2d if kind == "maxpool" else nn.AvgPool2d)(int(size), given.get("s", int(size)))
            case "dense":
                yield from (nn.Flatten(), nn.LazyLinear(int(size)))
            case "globalpool":
                yield nn.AdaptiveAvgPool2d(1)
            case _:
                yield {"bn": nn.LazyBatchNorm2d(), "relu": nn.ReLU(inplace=True), "flatten": nn.Flatten()}[kind]


def named(name: str, sample: Tensor) -> nn.Module:
    """The paper's network, a list of layers, or one of torchvision's; with its weights channels last."""
    if name in PAPERS:
        name = f"conv{PAPERS[name]}k5,relu,maxpool2,conv50k5,relu,maxpool2,dense100,relu"
    model: nn.Module
    if "," in name:
        model = nn.Sequential(*layers(name))
    else:
        import torchvision

        model = torchvision.models.get_model(name, num_classes=10)
    model.eval()(sample)  # gives the layers their sizes
    for p in model.parameters():
        if p.dim() == 4:
            p.data = p.data.to(memory_format=torch.channels_last)
    return model

"""Exports torchvision's classifiers, with random weights, by both exporters.

Usage: torchvision_export.py FOLDER [full]

Without "full" the networks are narrow and shallow, but keep every kind of block.
The TorchScript exporter keeps the batch normalisations and gets a different
opset for each network. The dynamo exporter runs with its defaults.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn
from torchvision import models
from torchvision.models import convnext, efficientnet, mobilenetv3, resnet, vgg

CLASSES = 10


def narrow_vgg() -> nn.Module:
    with torch.device("meta"):
        model: nn.Module = vgg.VGG(nn.Identity(), init_weights=False)
    model.features = vgg.make_layers([8, "M", 16, 16, "M", 16, "M"], batch_norm=True)
    model.classifier = nn.Sequential(
        nn.Linear(16 * 7 * 7, 32), nn.ReLU(), nn.Dropout(), nn.Linear(32, CLASSES)
    )
    return model


def narrow_mobilenet_v3() -> nn.Module:
    blocks, _ = mobilenetv3._mobilenet_v3_conf("mobilenet_v3_small")
    model: nn.Module = models.MobileNetV3(blocks[:5], 32, CLASSES)
    return model


def narrow_efficientnet() -> nn.Module:
    block = efficientnet.MBConvConfig
    blocks = [block(1, 3, 1, 16, 8, 1), block(4, 5, 2, 8, 16, 2)]
    model: nn.Module = models.EfficientNet(blocks, 0.2, num_classes=CLASSES)
    return model


def narrow_convnext() -> nn.Module:
    stage = convnext.CNBlockConfig
    stages = [stage(8, 16, 1), stage(16, None, 1)]
    model: nn.Module = models.ConvNeXt(stages, layer_scale=0.5, num_classes=CLASSES)
    return model


# For each name: the opset for TorchScript, and the narrow variant.
NETWORKS: dict[str, tuple[int, Callable[[], nn.Module]]] = {
    "resnet18": (7, lambda: models.ResNet(resnet.BasicBlock, [1] * 4, CLASSES)),
    "vgg11": (9, narrow_vgg),
    "squeezenet1_1": (10, lambda: models.SqueezeNet("1_1", CLASSES)),
    "densenet121": (11, lambda: models.DenseNet(8, (2, 2), 16, num_classes=CLASSES)),
    "mobilenet_v2": (
        12,
        lambda: models.MobileNetV2(CLASSES, 1, [[1, 8, 1, 1], [6, 16, 2, 2]]),
    ),
    "mobilenet_v3_small": (13, narrow_mobilenet_v3),
    "efficientnet_b0": (20, narrow_efficientnet),
    "convnext_tiny": (17, narrow_convnext),
}


def settle(model: nn.Module, size: int) -> None:
    """Gives every tensor its own values, and the normalisations true statistics."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, 0.5, 1.5)
            layer.momentum = 1.0
        if isinstance(getattr(layer, "bias", None), nn.Parameter):
            nn.init.uniform_(layer.get_parameter("bias"), -0.2, 0.2)
    with torch.no_grad():
        model.train()(torch.rand(4, 3, size, size))
    model.eval()


def main(folder: Path, full: bool) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for name, (opset, narrow) in NETWORKS.items():
        model = models.get_model(name, num_classes=CLASSES) if full else narrow()
        # VGG pools to 7×7, which TorchScript exports only from a multiple of that.
        size = (224 if full else 56) if name == "vgg11" else 64
        settle(model, size)
        sample = (torch.rand(1, 3, size, size),)
        torch.onnx.export(
            model,
            sample,
            folder / f"{name}_script.onnx",
            dynamo=False,
            opset_version=opset,
            do_constant_folding=False,
        )
        path = folder / f"{name}_dynamo.onnx"
        torch.onnx.export(model, sample, path, dynamo=True, verbose=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] == ["full"])

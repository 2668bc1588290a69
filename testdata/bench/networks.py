"""The networks that the benchmark times."""

from torch import Tensor, nn


def paper(filters: int) -> nn.Module:
    """The paper's network. Pooling before ReLU gives the same result sooner."""
    return nn.Sequential(
        *(nn.Conv2d(1, filters, 5), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
        *(nn.Conv2d(filters, 50, 5), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
        *(nn.Flatten(), nn.Linear(800, 100), nn.ReLU(inplace=True), nn.Linear(100, 10)),
    )


def normalised(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    """A 3×3 convolution and its normalisation."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs))


class Block(nn.Module):
    """Two convolutions with a shortcut."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(normalised(width, width), nn.ReLU(inplace=True), normalised(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return (self.body(x) + x).relu_()


def residual() -> nn.Module:
    """Three stages of 32, 64 and 128 channels."""
    layers: list[nn.Module] = []
    for inputs, width, stride in [(3, 32, 1), (32, 64, 2), (64, 128, 2)]:
        layers += [normalised(inputs, width, stride), nn.ReLU(inplace=True), Block(width)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10))


def named(name: str) -> nn.Module:
    """One of the above, or one of torchvision's."""
    if name.startswith("paper"):
        return paper(100 if name == "paper-100" else 25)
    if name == "residual":
        return residual()
    import torchvision

    return torchvision.models.get_model(name, num_classes=10)

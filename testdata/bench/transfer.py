"""The baseline of transfer learning: a pretrained network's features under logistic regression.

Usage: transfer.py SQUEEZENET.onnx DATA, where DATA holds train/CLASS/ and test/CLASS/.
"""

import random
import statistics
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

LABELS, SEEDS, FOLDS, PENALTIES = (100, 1000), range(5), 5, (1.0, 10.0, 100.0)
SIDE, BGR_MEAN = 224, (104, 117, 123)


class Features:
    """The channel means of what a Caffe model's last convolution receives."""

    def __init__(self, path: str) -> None:
        model = onnx.shape_inference.infer_shapes(onnx.load(path))
        self.input, last = model.graph.node[0].input[0], [n for n in model.graph.node if n.op_type == "Conv"][-1]
        body = onnx.utils.Extractor(model).extract_model([self.input], [last.input[0]])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        self.session = onnxruntime.InferenceSession(body.SerializeToString(), options)
        self.of_file = cache(self.compute)

    def compute(self, file: Path) -> Tensor:
        """Enlarge one image to the network's size, and run it."""
        rgb = np.asarray(Image.open(file).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
        pixels = (rgb[..., ::-1] - np.array(BGR_MEAN, np.float32)).transpose(2, 0, 1)[None]
        maps = self.session.run(None, {self.input: torch.from_numpy(pixels).half().contiguous().numpy()})[0]
        return torch.from_numpy(maps).float().mean((0, 2, 3))

    def labelled(self, classes: list[list[Path]]) -> tuple[Tensor, Tensor]:
        """Return the features and the labels of files that are listed by class."""
        rows, labels = zip(*((self.of_file(f), label) for label, files in enumerate(classes) for f in files), strict=True)
        return torch.stack(rows), torch.tensor(labels)


def logits(x: Tensor, y: Tensor, penalty: float, tried: Tensor) -> Tensor:
    """Fit logistic regression to standardised features, and apply it to others."""
    mean, deviation = x.mean(0), x.std(0) + 1e-6
    x, head = (x - mean) / deviation, torch.nn.Linear(x.shape[1], int(y.max()) + 1)
    optimizer = torch.optim.LBFGS(head.parameters(), max_iter=100, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = (F.cross_entropy(head(x), y, reduction="sum") + penalty / 2 * head.weight.square().sum()) / len(x)
        value.backward()
        return value

    optimizer.step(loss)
    return head((tried - mean) / deviation).detach()


def best_penalty(x: Tensor, y: Tensor) -> float:
    """Cross-validate on the labelled samples alone."""
    folds = [torch.arange(len(x)) % FOLDS == fold for fold in range(FOLDS)]
    return min(PENALTIES, key=lambda p: sum(float(F.cross_entropy(logits(x[~out], y[~out], p, x[out]), y[out])) for out in folds))


def main(model: str, data: str) -> None:
    """Print the test error for each number of labels, which are balanced by class."""
    torch.manual_seed(0)
    train, test = ([sorted(folder.iterdir()) for folder in sorted(Path(data, split).iterdir())] for split in ("train", "test"))
    features = Features(model)
    start = time.process_time()
    tried, truth = features.labelled(test)
    print(f"{1000 * (time.process_time() - start) / len(truth):.1f} ms of CPU time for an image's features")
    for labels in LABELS:
        errors = []
        for seed in SEEDS:
            chance = random.Random(seed)
            x, y = features.labelled([chance.sample(files, labels // len(train)) for files in train])
            errors.append(100 * float((logits(x, y, best_penalty(x, y), tried).argmax(1) != truth).float().mean()))
        print(f"{labels} labels: {statistics.mean(errors):.1f}% ± {statistics.stdev(errors):.1f} over {len(errors)} draws")


if __name__ == "__main__":
    main(*sys.argv[1:])

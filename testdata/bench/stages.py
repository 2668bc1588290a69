"""The stages that learn without labels, in PyTorch, for images of 64×64."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CELLS, DIRECTIONS, NEIGHBOURS, CLASSES, FOLDS = (15, 3), 384, 10, 10, 10


def rectify(x: Tensor, cells: int) -> Tensor:
    """What builder.Rectify computes."""
    stride = x.shape[2] // cells
    signs = [F.avg_pool2d(part.relu_(), x.shape[2] - (cells - 1) * stride, stride) for part in (x - 0.25, -0.25 - x)]
    return torch.cat(signs, 1).add_(1e-4).sqrt_()


def whitening(covariance: Tensor, floor: float) -> Tensor:
    """The inverse of the Cholesky factor, after a share of the mean variance is added in every direction."""
    identity, covariance = torch.eye(len(covariance)), covariance.float()
    factor = torch.linalg.cholesky(covariance + floor * covariance.diag().mean() * identity)
    return torch.linalg.solve_triangular(factor, identity, upper=False)


def compete(layer: nn.Conv2d, inputs: Tensor, floor: float) -> None:
    """Fill a layer by four passes of WTA over whitened patches, 32 from each input, and standardise its responses."""
    side, stride, count = layer.kernel_size[0], layer.stride[0], layer.out_channels
    windows = inputs.unfold(2, side, stride).unfold(3, side, stride)
    which, row, column = (torch.randint(windows.shape[axis], (32 * len(inputs),)) for axis in (0, 2, 3))
    patches = windows[which, :, row, column].flatten(1)
    mean = patches.mean(0)
    patches -= mean
    covariance = patches.T @ patches / len(patches)
    inverse = whitening(covariance, floor)
    batches = (patches @ inverse.T).chunk(4)
    filters = F.normalize(batches[0][:count].float())
    for step in range(16):
        batch = batches[step % 4]
        responses = batch @ filters.T
        best, winners = responses.abs().max(1)
        sums = torch.zeros_like(filters).index_add_(0, winners, (batch * responses.gather(1, winners[:, None]).sign()).float())
        filters = F.normalize(filters + count / best.sum() / (1 + step // 4 / 4) * sums)
    filters = filters @ inverse
    filters = (filters / (filters @ covariance * filters).sum(1, keepdim=True).sqrt()).float()
    layer.weight.data = filters.view(layer.weight.shape).to(memory_format=torch.channels_last)
    layer.bias = nn.Parameter(-(filters * mean).sum(1))


class Wide:
    """What embedding.Wide builds for textures, with its features averaged over the whole image."""

    def __init__(self, images: Tensor) -> None:
        self.first, self.second = nn.Conv2d(3, 64, 4, 2), nn.Conv2d(128, 384, 2)
        compete(self.first, images[:625], 0.001)
        compete(self.second, torch.cat([self.lower(x) for x in images[:1200].split(8)]), 1)

    def lower(self, x: Tensor) -> Tensor:
        return rectify(self.first(x), CELLS[0])

    def features(self, images: Tensor) -> Tensor:
        """Run a few images at a time, which keeps their maps in cache."""
        rows = []
        for lower in map(self.lower, images.split(4)):
            rows.append(torch.cat([lower.mean((2, 3)), rectify(self.second(lower), CELLS[1]).mean((2, 3))], 1).float())
        return torch.cat(rows)


def mirrored(images: Tensor) -> Tensor:
    """Mirror a random half."""
    return torch.where(torch.rand(len(images), 1, 1, 1) < 0.5, images.flip(3), images).contiguous(memory_format=torch.channels_last)


def project(plain: Tensor, views: Tensor) -> Tensor:
    """What embedding.Env.Project finds, applied to the samples. It needs float32."""
    with torch.autocast("cpu", enabled=False):
        mean, deviation = plain.mean(0), (plain.var(0) + 0.01 * plain.var(0).mean()).sqrt()
        x, moved = (plain - mean) / deviation, (plain - views) / deviation
        basis = (torch.rand(2 * DIRECTIONS, x.shape[1]) - 0.5) @ x.T @ x
        for floor in (1e-4, 1e-5):
            basis = whitening(basis @ basis.T, floor) @ basis
        x, moved = x @ basis.T, moved @ basis.T
        x = x @ whitening(moved.T @ moved / (2 * len(x)) + 0.001 * x.square().mean() * torch.eye(len(basis)), 0).T
        variances, directions = (part[..., -DIRECTIONS:] for part in torch.linalg.eigh(x.T @ x / len(x)))
        return F.normalize(x @ (directions * (variances - 1).maximum(0.05 * variances) / (variances + 0.5) / variances.sqrt()))


def spread(x: Tensor, sources: Tensor) -> Tensor:
    """Link each embedding with its nearest, and let values flow along the links."""
    blocks = [(rows @ x.T).topk(NEIGHBOURS + 1) for rows in x.split(256)]
    cosines, nearest = (torch.cat(parts)[:, 1:].flatten() for parts in zip(*blocks, strict=True))
    ends = torch.stack([torch.arange(len(x)).repeat_interleave(NEIGHBOURS), nearest])
    ends, weights = torch.cat([ends, ends.flip(0)], 1), cosines.float().clamp(min=0.01).pow(3).repeat(2)
    degrees = torch.zeros(len(x)).index_add_(0, ends[0], weights)
    links, flowed = torch.sparse_coo_tensor(ends, weights * degrees[ends].prod(0).rsqrt()).coalesce().to_sparse_csr(), sources
    with torch.autocast("cpu", enabled=False):
        for _ in range(30):
            flowed = torch.addmm(sources, links, flowed, beta=0.1, alpha=0.9)
    return flowed


def solve(x: Tensor, labels: Tensor) -> list[Tensor]:
    """Solve ridge heads on the first rows' labels, as they are and spread: for each fold, and for all of them."""
    targets = torch.zeros(len(x), FOLDS + 1, CLASSES)
    in_fold = torch.arange(len(labels))[:, None] % FOLDS != torch.arange(FOLDS + 1)
    targets[: len(labels)] = F.one_hot(labels, CLASSES)[:, None] * in_fold[..., None]
    flowed = spread(x, targets.flatten(1)).view_as(targets)
    guesses = F.normalize((flowed / (flowed.mean(0) + 1e-20)).square(), 1, 2)

    def ridge(rows: Tensor, wanted: Tensor) -> Tensor:
        rows = rows - rows.mean(0)
        return torch.cholesky_solve((rows.T @ wanted).float(), torch.linalg.cholesky((rows.T @ rows).float() + 0.5 * torch.eye(x.shape[1])))

    with torch.autocast("cpu", enabled=False):
        kept = targets.sum(2).T > 0
        return [ridge(x[rows], targets[rows, fold]) for fold, rows in enumerate(kept)] + [ridge(x, guesses.flatten(1))]


def embed(images: Tensor) -> Tensor:
    """Learn the embedding of some images."""
    wide = Wide(images)
    return project(wide.features(images), wide.features(mirrored(images)))

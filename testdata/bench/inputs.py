"""Makes the benchmark's files from class folders of small JPEG files. Usage: inputs.py CPU_TIME KIND SOURCE TARGET COUNT"""

import random
import shutil
import sys
from pathlib import Path

from PIL import Image


def tiles(files: list[Path], target: Path, count: int) -> None:
    """Copy some files for training, and a tenth as many for testing."""
    for i, file in enumerate(random.sample(files, count + count // 10)):
        folder = target / ("train" if i < count else "test") / file.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)


def photographs(files: list[Path], target: Path, count: int, size: tuple[int, int] = (500, 375)) -> None:
    """Write mosaics, at twice the tiles' size."""
    target.mkdir()
    for i in range(count):
        mosaic = Image.new("RGB", (size[0] // 2, size[1] // 2))
        for y in range(0, mosaic.height, 64):
            for x in range(0, mosaic.width, 64):
                mosaic.paste(Image.open(random.choice(files)), (x, y))
        mosaic.resize(size).save(target / f"{i}.jpg", quality=90)


def large(files: list[Path], target: Path, count: int) -> None:
    """Write mosaics of 12 megapixels."""
    photographs(files, target, count, (4000, 3000))


if __name__ == "__main__":
    random.seed(1)
    kind, source, folder, number = sys.argv[2:]
    {"tiles": tiles, "photographs": photographs, "large": large}[kind](sorted(Path(source).rglob("*.jpg")), Path(folder), int(number))

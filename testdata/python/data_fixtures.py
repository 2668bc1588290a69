"""Write images with Pillow and arrays with NumPy, for the data readers' tests.

usage: data_fixtures.py images|arrays FOLDER [MANUAL]

Beside each image go the pixels that the function `prepare` in the manual gives.
"""

import io
import re
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

SHAPES = [(3, 37, 50), (3, 16, 16), (1, 20, 12), (3, 64, 80)]
ORIENTATION = 0x0112


def documented_prepare(manual: Path) -> Callable[..., Any]:
    (code,) = re.findall(r"```python\n(.*?)```", manual.read_text(encoding="utf-8"), re.DOTALL)
    names: dict[str, Any] = {}
    exec(code, names)  # noqa: S102
    prepare: Callable[..., Any] = names["prepare"]
    return prepare


def images() -> Iterator[tuple[str, Image.Image, dict[str, Any]]]:
    random = np.random.default_rng(0)
    coarse = Image.fromarray(random.integers(0, 256, (10, 13, 3), dtype=np.uint8))
    photo = coarse.resize((50, 37), Image.Resampling.BICUBIC)
    for suffix in ["png", "jpg", "gif", "bmp", "tif", "webp", "ppm"]:
        yield f"colour.{suffix}", photo, {}
        yield f"grey.{suffix}", photo.convert("L"), {}
    yield "large.jpg", photo.resize((1001, 777)), {}
    yield "animated.webp", photo, {"save_all": True, "append_images": [photo.rotate(9)]}
    yield "lossless.webp", photo, {"lossless": True}
    yield "progressive.jpg", photo, {"progressive": True}
    yield "444.jpg", photo, {"subsampling": 0}
    yield "422.jpg", photo, {"subsampling": 1}
    yield "cmyk.jpg", photo.convert("CMYK"), {}
    yield "lzw.tif", photo, {"compression": "tiff_lzw"}
    yield "cmyk.tif", photo.convert("CMYK"), {}
    yield "jpeg.tif", photo, {"compression": "jpeg"}
    yield "jpeg-ycbcr.tif", photo.convert("YCbCr"), {"compression": "jpeg"}
    yield "palette.tif", photo.convert("P"), {}
    for coding in ["tiff_ccitt", "group3", "group4"]:
        yield f"{coding}.tif", photo.convert("1"), {"compression": coding}
    yield "bilevel.pbm", photo.convert("1"), {}
    yield "palette.png", photo.convert("P"), {}
    yield "palette.bmp", photo.convert("P"), {}
    yield "keyed.gif", photo.convert("P"), {"transparency": 0}
    yield "bilevel.png", photo.convert("1"), {}
    yield "bilevel.tif", photo.convert("1"), {}
    yield "bilevel.bmp", photo.convert("1"), {}
    deep = Image.fromarray(random.integers(0, 65536, (37, 50), dtype=np.uint16))
    yield "deep.png", deep, {}
    yield "deep.tif", deep, {}
    yield "deep.pgm", deep, {}
    veiled = photo.copy()
    veiled.putalpha(photo.getchannel("G").transpose(Image.Transpose.ROTATE_180))
    for suffix in ["png", "tif", "webp"]:
        yield f"veiled.{suffix}", veiled, {}
    yield "veiled-grey.png", veiled.convert("LA"), {}
    for ink in ["black", "white"]:
        drawing = Image.new("RGBA", (50, 37))
        ImageDraw.Draw(drawing).line([(3, 3), (45, 30)], ink, 4)
        yield f"{ink}-ink.png", drawing, {}
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        for suffix in ["jpg", "png", "webp", "tif"] if orientation == 6 else ["jpg"]:
            yield f"turned{orientation}.{suffix}", photo, {"exif": exif}
        if orientation in {3, 7}:
            sharp = coarse.resize((1203, 901), Image.Resampling.NEAREST)
            yield f"reduced{orientation}.jpg", sharp, {"exif": exif, "progressive": orientation == 7}
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    yield "xmp.jpg", photo, {"xmp": xmp}
    yield "xmp.webp", photo, {"xmp": xmp}
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    yield "xmp.png", photo, {"pnginfo": text}


def bitmap(depth: int, coding: int, height: int, table: bytes, data: bytes) -> bytes:
    """Return a BMP file that is 4 pixels wide. The table is a palette, or masks."""
    colours = len(table) // 4 if depth <= 8 else 0  # noqa: PLR2004
    head = struct.pack("<I4xIIiiHHI12xI4x", 0, 54 + len(table), 40, 4, height, 1, depth, coding, colours)
    return b"BM" + head + table + data


def by_hand() -> Iterator[tuple[str, bytes]]:
    """Yield the forms that Pillow reads but does not write."""
    palette = bytes(i * 37 % 256 for i in range(16))
    yield "rle8.bmp", bitmap(8, 1, 3, palette, bytes([4, 1, 0, 0, 0, 3, 2, 3, 0, 0, 1, 2, 0, 0, 2, 3, 0, 0, 0, 1]))
    yield "rle4.bmp", bitmap(4, 2, 2, palette, bytes([4, 0x12, 0, 0, 0, 4, 0x30, 0x21, 0, 0, 0, 1]))
    yield "top-down.bmp", bitmap(4, 0, -2, palette, bytes([0x01, 0x23, 0, 0, 0x33, 0x10, 0, 0]))
    yield "555.bmp", bitmap(16, 0, 2, b"", palette)
    yield "565.bmp", bitmap(16, 3, 2, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), palette)
    inner = io.BytesIO()
    Image.linear_gradient("L").resize((16, 16)).convert("RGB").save(inner, "JPEG", subsampling=0)
    size = inner.tell()
    tags = {256: 16, 257: 16, 258: 8, 259: 6, 262: 6, 273: 8, 277: 3, 279: size, 513: 8, 514: size}
    page = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", t, 4, 1, v) for t, v in tags.items())
    yield "old-jpeg.tif", b"II*\0" + struct.pack("<I", 8 + size) + inner.getvalue() + page + bytes(4)
    yield "text.pbm", b"P1 # digits need no spaces\n3 2\n010\n1 1 0\n"
    yield "text.pgm", b"P2\n# white is 15\n2 2 15\n0 5\n9 15\n"
    yield "text.ppm", b"P3 2 1 255 1 20 200 99 0 255\n"


def write_images(folder: Path, manual: Path) -> None:
    prepare = documented_prepare(manual)
    for name, image, options in images():
        image.save(folder / name, **options)
    for name, content in by_hand():
        (folder / name).write_bytes(content)
    for path in list(folder.iterdir()):
        for c, h, w in SHAPES:
            prepare(path, c, h, w)[0].transpose(1, 2, 0).astype("<f4").tofile(f"{path}.{c}x{h}x{w}.want")


def write_arrays(folder: Path) -> None:
    """Write one data set, in which value i is 7i mod 256, in many ways."""
    x = (np.arange(6 * 5 * 7 * 3) * 7 % 256).astype(np.uint8).reshape(6, 5, 7, 3)
    y = np.arange(6) % 3
    nchw, unit = x.transpose(0, 3, 1, 2), x.astype(np.float32) / 255
    ways: dict[str, tuple[Any, Any]] = {
        "nhwc": (x, y),
        "nchw": (np.ascontiguousarray(nchw), y.astype(np.uint8)[:, None]),
        "float32": (unit, y.astype(np.float32)),
        "float64-nchw": (nchw / 255, np.eye(3)[y]),
        "whole-float16": (x.astype(np.float16), np.eye(3, dtype=bool)[y]),
        "int64": (x.astype(np.int64), y.astype(str)),
        "big-endian": (unit.astype(">f4"), y.astype(">i2")),
        "fortran": (np.asfortranarray(x), np.asfortranarray(np.eye(3)[y])),
        "fortran-nchw": (np.asfortranarray(nchw / 255), y.astype("S3")),
    }
    for name, (samples, labels) in ways.items():
        (folder / name).mkdir()
        np.save(folder / name / "images.npy", samples)
        np.save(folder / name / "labels.npy", labels)
    np.savez(folder / "unnamed.npz", x, y)
    np.savez_compressed(folder / "keras.npz", x_train=x, y_train=y, x_test=x[:2], y_test=y[:2])
    np.savez(folder / "extras.npz", data=x, target=y, ids=y + 9, info=np.array({}, dtype=object))


if __name__ == "__main__":
    if sys.argv[1] == "images":
        write_images(Path(sys.argv[2]), Path(sys.argv[3]))
    else:
        write_arrays(Path(sys.argv[2]))

"""The awkward data sets of the sweeps, made from a folder of photos."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image


def photos_in(folder):
    paths = Path(folder).rglob("*")
    return sorted(path for path in paths if path.suffix.lower() in (".jpg", ".jpeg"))


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def camera(photos):
    """12 megapixels, with a sensor's grain and a restart marker after each row of blocks."""
    grain = np.tile(np.random.default_rng(0).integers(0, 12, (500, 4000, 3), "uint8"), (6, 1, 1))
    for path in photos[:4]:
        pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000)))
        image = Image.fromarray(np.minimum(pixels, 244) + grain)
        yield from [saved(image, quality=92, restart_marker_rows=1)] * 4


def mixed(photos):
    """One file in twenty is a progressive JPEG, and one a PNG."""
    for i, path in enumerate(photos):
        if i % 20 == 0:
            yield saved(Image.open(path), quality="keep", progressive=True)
        elif i % 20 == 10:
            yield saved(Image.open(path).convert("RGB"), "PNG", compress_level=3)
        else:
            yield path.read_bytes()


def progressive(photos):
    """The photos as progressive JPEG of quality 90."""
    return [saved(Image.open(path).convert("RGB"), quality=90, progressive=True) for path in photos]


def png(photos):
    """The photos as Pillow saves them by default."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda path: saved(Image.open(path).convert("RGB"), "PNG"), photos))


def mixed_webp(photos):
    """One file in a hundred is a WebP, which the host decodes."""
    for i, path in enumerate(photos):
        yield saved(Image.open(path), "WEBP", quality=90) if i % 100 == 0 else path.read_bytes()


def framed(photos):
    """Each photo in the middle of 3 megapixels of white, which is one code again and again."""
    for path in photos[:32]:
        canvas, photo = Image.new("RGB", (2000, 1500), "white"), Image.open(path)
        canvas.paste(photo, ((2000 - photo.width) // 2, (1500 - photo.height) // 2))
        yield saved(canvas, optimize=True)


def repeating(_photos):
    """A photo's size, filled with one 8 x 8 tile: the GPU's decoders never fall into step."""
    y, x = np.indices((400, 500)) % 8
    tiles = np.dstack([37 * x + 91 * y * channel for channel in (1, 2, 3)]).astype("uint8")
    return [saved(Image.fromarray(tiles).convert("L"), quality=95)] * 128


def corrupt(photos):
    """The photos three times, and 1% more that are cut in half, cut near the end, or empty."""
    files = [path.read_bytes() for path in photos] * 3
    shares = [0.5, 0.95, 0.5, 0]
    cut = [file[: int(len(file) * shares[i % 4])] for i, file in enumerate(files[::100])]
    return files + cut


MAKERS = {
    make.__name__: make
    for make in (camera, mixed, progressive, png, mixed_webp, framed, repeating, corrupt)
}


def make(name, photos_folder, folder):
    """Equal files are links to one, so that the set takes no more of the caches than it must."""
    folder.mkdir()
    written = {}
    for i, file in enumerate(MAKERS[name](photos_in(photos_folder))):
        path = folder / f"{i}.jpg"
        if written.setdefault(file, path) == path:
            path.write_bytes(file)
        else:
            os.link(written[file], path)

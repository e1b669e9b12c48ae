"""Makes the demo's data set from the freely licensed photos that scikit-image ships."""

import sys
from importlib.resources import files
from pathlib import Path

from PIL import Image

# Public domain or CC0; the docs of skimage.data credit each photographer.
PHOTOS = ["astronaut.png", "camera.png", "chelsea.png", "coffee.png", "coins.png", "ihc.png"]
PHOTOS += ["hubble_deep_field.jpg", "rocket.jpg"]
COPIES = 32  # So that the batches are full.


def main(folder: Path) -> None:
    for name in PHOTOS:
        with (files("skimage") / "data" / name).open("rb") as source:
            photo = Image.open(source)
            photo.thumbnail((500, 500))  # The size of an ImageNet photo.
            label = folder / Path(name).stem
            label.mkdir(parents=True, exist_ok=True)
            for copy in range(COPIES):
                photo.save(label / f"{copy:02}.jpg", quality=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Inputs and comparisons for the tests of the augmentations."""

import numpy as np
import pytest
from PIL import Image

from references import AWKWARD, from_bfloat16, noise, numpy_cast, photo

LAYOUTS = ["CHW", "FHWC", "FCHW", "CFHW"]


def mixed_batch(channels=(3,), dtype="uint8"):
    """Awkward shapes, with empty ones among them."""
    return [noise(*size, *channels, dtype=dtype) for size in [(0, 4), *AWKWARD, (5, 0)]]


def small_photo():
    return photo()[::3, ::4]


def real_photos(data_folder, count=2):
    """In RGB, with at most 300 rows and columns."""
    paths = sorted((data_folder / "photos").glob("*/*"))[::17][:count]
    return [np.asarray(Image.open(path).convert("RGB"))[-300:, -300:].copy() for path in paths]


def values_of(array, dtype):
    return (from_bfloat16(array) if dtype == "bfloat16" else array).astype(float)


def assert_rounded(got, exact, scale=None):
    """`got` is `exact` in its type, but for float32's error on values as large as `scale`."""
    for i, (a, b) in enumerate(zip(got, exact, strict=True)):
        error = 2e-6 * (scale or np.abs(b).max(initial=0))
        low, high = (values_of(numpy_cast(b + e, got.dtype), got.dtype) for e in (-error, error))
        assert a.shape == b.shape, f"sample {i}"
        a = values_of(a, got.dtype)
        assert ((low <= a) & (a <= high)).all(), f"sample {i} is off by {np.abs(a - b).max()}"


def assert_layout_is_immaterial(apply, op, layout, **args):
    """Each frame comes out as it does alone, in HWC."""
    frames = noise(2 if "F" in layout else 1, 19, 23, 3)

    def arranged(clip):
        return np.einsum(f"FHWC->{layout}", np.stack(clip))

    got = apply(op, [arranged(frames)], layout=layout, **args)
    assert got.layout == layout
    np.testing.assert_array_equal(got[0], arranged(apply(op, list(frames), **args)), strict=True)


def torchvision(function, image, *args, **kwargs):
    """A function of torchvision's on an HWC array."""
    torch = pytest.importorskip("torch")
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    tensor = torch.from_numpy(image.copy()).permute(2, 0, 1)
    return getattr(functional, function)(tensor, *args, **kwargs).permute(1, 2, 0).numpy()


def dali(op, image, **args):
    """DALI's CPU operator on an HWC array. A string in capitals names one of its constants."""
    module = pytest.importorskip("nvidia.dali")
    args = {name: getattr(module.types, str(value), value) for name, value in args.items()}
    with module.Pipeline(batch_size=1, num_threads=1, device_id=None) as pipeline:
        source = module.fn.external_source(lambda: [image.copy()], layout="HWC")
        pipeline.set_outputs(getattr(module.fn, op)(source, **args))
    return np.array(pipeline.run()[0][0])

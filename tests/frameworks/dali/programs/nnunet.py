"""Feeds a 3-D segmentation network with augmented patches of scans, as DALI's nnU-Net does."""

import glob

import numpy as np
import nvidia.dali.fn as fn
import nvidia.dali.math as math
import nvidia.dali.ops as ops
import nvidia.dali.types as types
from nvidia.dali.pipeline import Pipeline, pipeline_def
from nvidia.dali.plugin.pytorch import DALIGenericIterator

PATCH = [16, 24, 32]
OBJECTS = {"background": 0, "format": "start_end", "cache_objects": True, "foreground_prob": 0.4}
PADDED = {"out_of_bounds_policy": "pad"}
CUBIC, NEAREST = types.DALIInterpType.INTERP_CUBIC, types.DALIInterpType.INTERP_NN


def data_set(folder, kind, is_training):
    return {
        "files": sorted(glob.glob(f"{folder}/*_{kind}.npy")),
        "seed": 1,
        "device": "cpu",
        "read_ahead": True,
        "dont_use_mmap": True,
        "pad_last_batch": True,
        "shard_id": 0,
        "num_shards": 1,
        "shuffle_after_epoch": is_training,
    }


def sometimes(changed, original):
    chosen = fn.cast(fn.random.coin_flip(probability=0.3), dtype=types.DALIDataType.BOOL)
    return chosen * changed + (chosen ^ True) * original


def between(low, high):
    return fn.random.uniform(range=(low, high))


def zoomed_sides():
    scale = sometimes(between(0.7, 1.0), 1.0)
    return {f"crop_{axis}": scale * side for axis, side in zip("dhw", PATCH, strict=True)}


def with_other_light(scan):
    scan = scan * sometimes(between(0.7, 1.3), 1.0)
    least, most = fn.reductions.min(scan), fn.reductions.max(scan)
    return math.clamp(scan * sometimes(between(0.65, 1.5), 1.0), least, most)


@pipeline_def
def patches(folder, device, is_training):
    scan = fn.readers.numpy(name="ReaderX", **data_set(folder, "x", is_training))
    mask = fn.readers.numpy(name="ReaderY", **data_set(folder, "y", is_training))
    scan, mask = fn.reshape([scan, mask], layout="CDHW")
    if is_training:
        start, end = fn.segmentation.random_object_bbox(mask, device="cpu", **OBJECTS)
        corner = fn.roi_random_crop(mask, roi_start=start, roi_end=end, crop_shape=[1, *PATCH])
        corner = fn.slice(corner, 1, 3, axes=[0])
        sides = types.Constant(np.array(PATCH), dtype=types.INT64)
        scan, mask = fn.slice([scan, mask], corner, sides, axis_names="DHW", device="cpu", **PADDED)
    if device == "gpu":
        scan, mask = scan.gpu(), mask.gpu()
    if not is_training:
        return fn.crop(scan, crop=PATCH, **PADDED), fn.crop(mask, crop=PATCH, **PADDED)
    sides = zoomed_sides()
    scan = fn.resize(fn.crop(scan, **sides), interp_type=CUBIC, size=PATCH)
    mask = fn.resize(fn.crop(mask, **sides), interp_type=NEAREST, size=PATCH)
    flips = {way: fn.random.coin_flip() for way in ("horizontal", "vertical", "depthwise")}
    scan, mask = fn.flip(scan, **flips), fn.flip(mask, **flips)
    scan = sometimes(scan + fn.random.normal(scan, stddev=between(0.0, 0.33)), scan)
    scan = sometimes(fn.gaussian_blur(scan, sigma=between(0.5, 1.5)), scan)
    return with_other_light(scan), mask


class Patches(Pipeline):
    def __init__(self, folder, device, is_training, *, batch_size, num_threads, device_id, seed):
        super().__init__(batch_size, num_threads, device_id, seed=seed)
        self.device, self.is_training = device, is_training
        self.scans = ops.readers.Numpy(**data_set(folder, "x", is_training))
        self.masks = ops.readers.Numpy(**data_set(folder, "y", is_training))
        self.sides = types.Constant(np.array(PATCH), dtype=types.INT64)
        self.float_sides = types.Constant(np.array(PATCH), dtype=types.FLOAT)
        self.label_axes = ops.Reshape(layout="CDHW")
        self.find_object = ops.segmentation.RandomObjectBBox(device="cpu", **OBJECTS)
        self.place_patch = ops.ROIRandomCrop(crop_shape=[1, *PATCH])
        self.cut = ops.Slice(axis_names="DHW", **PADDED)
        self.crop = ops.Crop(device=device, **PADDED)
        self.resize_scan = ops.Resize(device=device, interp_type=CUBIC)
        self.resize_mask = ops.Resize(device=device, interp_type=NEAREST)
        self.flip = ops.Flip(device=device)
        self.blur = ops.GaussianBlur(device=device)
        self.coin = ops.random.CoinFlip(probability=0.5)

    def define_graph(self):
        scan = self.label_axes(self.scans(name="ReaderX"))
        mask = self.label_axes(self.masks(name="ReaderY"))
        if self.is_training:
            start, end = self.find_object(mask)
            corner = self.place_patch(mask, roi_start=start, roi_end=end)
            scan, mask = self.cut([scan, mask], corner[1:], self.sides)
        if self.device == "gpu":
            scan, mask = scan.gpu(), mask.gpu()
        if not self.is_training:
            return self.crop(scan, crop=PATCH), self.crop(mask, crop=PATCH)
        sides = zoomed_sides()
        scan = self.resize_scan(self.crop(scan, **sides), size=self.float_sides)
        mask = self.resize_mask(self.crop(mask, **sides), size=self.float_sides)
        flips = {way: self.coin() for way in ("horizontal", "vertical", "depthwise")}
        scan, mask = self.flip(scan, **flips), self.flip(mask, **flips)
        scan = sometimes(self.blur(scan, sigma=between(0.5, 1.5)), scan)
        return with_other_light(scan), mask


class OnePipeline(DALIGenericIterator):
    def __next__(self):
        return super().__next__()[0]


def main(folder, style, device, report):
    options = {"batch_size": 2, "num_threads": 2, "device_id": 0 if device == "gpu" else None}
    for is_training in True, False:
        pipe = (patches if style == "fn" else Patches)(
            folder, device, is_training, seed=7, **options
        )
        loader = OnePipeline(
            pipe, output_map=["image", "label"], reader_name="ReaderX", auto_reset=True
        )
        for _ in range(8 if is_training else 1):
            for batch in loader:
                (report.drawn if is_training else report.fixed)(**batch)

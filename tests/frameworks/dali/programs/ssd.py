"""Feeds a detector with COCO's images and encoded boxes, as DALI's SSD does."""

import itertools

import nvidia.dali as dali
from nvidia.dali import fn, types
from nvidia.dali.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

SIDE = 300
WINDOWS = {
    "aspect_ratio": [0.5, 2.0],
    "thresholds": [0, 0.1, 0.3, 0.5, 0.7, 0.9],
    "scaling": [0.3, 1.0],
    "bbox_layout": "xyXY",
    "allow_no_crop": True,
    "num_attempts": 50,
}
NORMAL = {
    "crop": (SIDE, SIDE),
    "mean": [123.7, 116.3, 103.5],
    "std": [58.4, 57.1, 57.4],
    "dtype": types.FLOAT16,
    "output_layout": types.NCHW,
    "pad_output": False,
}


def default_boxes():
    corners = []
    for cells, size in (19, 0.11), (10, 0.26), (5, 0.47), (3, 0.71):
        for row, column, ratio in itertools.product(range(cells), range(cells), (1, 0.7, 1.4)):
            x, y = (column + 0.5) / cells, (row + 0.5) / cells
            across, down = size * ratio / 2, size / ratio / 2
            corners += [x - across, y - down, x + across, y + down]
    return [min(max(corner, 0.0), 1.0) for corner in corners]


def data_set(folder, is_training):
    return {
        "file_root": f"{folder}/images",
        "annotations_file": f"{folder}/instances_val2017.json",
        "skip_empty": True,
        "ratio": True,
        "ltrb": True,
        "shard_id": 0,
        "num_shards": 1,
        "random_shuffle": False,
        "shuffle_after_epoch": is_training,
        "pad_last_batch": True,
    }


@dali.pipeline_def
def coco(folder, device, is_training):
    files, boxes, labels = fn.readers.coco(**data_set(folder, is_training), name="Reader")
    decoder = {"device": "mixed" if device == "gpu" else "cpu", "output_type": types.RGB}
    if is_training:
        begin, size, boxes, labels = fn.random_bbox_crop(boxes, labels, device="cpu", **WINDOWS)
        images = fn.decoders.image_slice(files, begin, size, **decoder)
    else:
        images = fn.decoders.image(files, **decoder)
    images = fn.resize(
        images, resize_x=SIDE, resize_y=SIDE, min_filter=types.DALIInterpType.INTERP_TRIANGULAR
    )
    flips = fn.random.coin_flip(probability=0.5) if is_training else 0
    if is_training:
        hue, saturation = fn.uniform(range=[-0.5, 0.5]), fn.uniform(range=[0.5, 1.5])
        images = fn.hsv(images, dtype=types.FLOAT, hue=hue, saturation=saturation)
        images = fn.brightness_contrast(
            images,
            contrast_center=128,
            dtype=types.UINT8,
            brightness=fn.uniform(range=[0.875, 1.125]),
            contrast=fn.uniform(range=[0.5, 1.5]),
        )
    images = fn.crop_mirror_normalize(images, mirror=flips, **NORMAL)
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=flips)
    boxes, labels = fn.box_encoder(boxes, labels, criteria=0.5, anchors=default_boxes())
    return (images, boxes.gpu(), labels.gpu()) if device == "gpu" else (images, boxes, labels)


class Coco(dali.pipeline.Pipeline):
    def __init__(self, folder, device, is_training, **options):
        super().__init__(**options)
        ops = dali.ops
        self.device, self.is_training = device, is_training
        self.input = ops.readers.COCO(**data_set(folder, is_training))
        self.choose_window = ops.RandomBBoxCrop(device="cpu", **WINDOWS)
        self.decode_window = ops.decoders.ImageSlice(device="cpu", output_type=types.RGB)
        self.decode = ops.decoders.Image(device="cpu", output_type=types.RGB)
        self.flip = ops.Flip(device="cpu")
        self.flip_boxes = ops.BbFlip(device="cpu", ltrb=True)
        self.resize = ops.Resize(device="cpu", resize_x=SIDE, resize_y=SIDE)
        self.hsv = ops.Hsv(device=device, dtype=types.FLOAT)
        self.light = ops.BrightnessContrast(device=device, contrast_center=128, dtype=types.UINT8)
        self.normalize = ops.CropMirrorNormalize(device=device, mirror=0, **NORMAL)
        self.encode = ops.BoxEncoder(device="cpu", criteria=0.5, anchors=default_boxes())
        self.factor = ops.random.Uniform(range=[0.5, 1.5])
        self.hue = ops.random.Uniform(range=[-0.5, 0.5])
        self.coin = ops.random.CoinFlip(probability=0.5)

    def placed(self, data):
        return data.gpu() if self.device == "gpu" else data

    def define_graph(self):
        files, boxes, labels = self.input(name="Reader")
        if self.is_training:
            begin, size, boxes, labels = self.choose_window(boxes, labels)
            flips = self.coin()
            images = self.flip(self.decode_window(files, begin, size), horizontal=flips)
            boxes = self.flip_boxes(boxes, horizontal=flips)
            images = self.placed(self.resize(images))
            images = self.hsv(images, hue=self.hue(), saturation=self.factor())
            images = self.light(images, contrast=self.factor())
        else:
            images = self.placed(self.resize(self.decode(files)))
        boxes, labels = self.encode(boxes, labels)
        return self.normalize(images), self.placed(boxes), self.placed(labels)


def main(folder, style, device, report):
    options = {"batch_size": 3, "num_threads": 2, "device_id": 0 if device == "gpu" else None}
    for is_training in True, False:
        pipe = (coco if style == "fn" else Coco)(folder, device, is_training, seed=15, **options)
        loader = DALIGenericIterator(
            pipe,
            ["images", "boxes", "labels"],
            reader_name="Reader",
            last_batch_policy=LastBatchPolicy.FILL,
        )
        for _ in range(6 if is_training else 1):
            for data in loader:
                (report.drawn if is_training else report.fixed)(**data[0])
            loader.reset()

"""Examples of the operators for videos, clips and cameras."""

import struct

import numpy as np
from PIL import Image

from capi import Samples
from examples import FOLDER, Example
from image_files import saved
from references import noise


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def motion_jpeg(count, height, width):
    """An AVI file, which needs no PyAV to write."""
    stream = struct.pack("<8s12x4I20x", b"vidsMJPG", 1, 30, 0, count)
    picture = struct.pack("<3I2H4s20x", 40, width, height, 1, 24, b"MJPG")
    streams = chunk(b"LIST", b"strl" + chunk(b"strh", stream) + chunk(b"strf", picture))
    header = chunk(b"LIST", b"hdrl" + chunk(b"avih", bytes(56)) + streams)
    frames = (saved(Image.fromarray(frame), "JPEG") for frame in noise(count, height, width, 3))
    movie = chunk(b"LIST", b"movi" + b"".join(chunk(b"00dc", bytes(frame)) for frame in frames))
    return np.frombuffer(chunk(b"RIFF", b"AVI " + header + movie), np.uint8)


VIDEOS = [motion_jpeg(12, 16, 32), motion_jpeg(3, 17, 23), motion_jpeg(9, 8, 300)]
NAMES = [FOLDER / f"video{i}" for i in range(len(VIDEOS))]
for data, name in zip(VIDEOS, NAMES, strict=True):
    data.tofile(name)

CLIPS = Samples([noise(*shape, 3) for shape in [(4, 5, 7), (3, 0, 2), (9, 40, 33)]], "FHWC")
SIZES = [(6, 4), (0, 2), (30, 602), (3, 10)]

DECODING = [
    Example([VIDEOS], {"start_frame": 1, "sequence_length": 4, "stride": 2, "fill_value": 9}),
    Example([VIDEOS], {"end_frame": 3}),
    Example([VIDEOS], {"frames": [2, 1, 2], "return_timestamps": True}),
    Example([VIDEOS], {"num_frames": 2, "return_frame_numbers": True}),
]
DEBAYER = [
    Example(
        [[noise(*size) for size in SIZES]],
        {"blue_position": [0, 1]},
        other_values={"blue_position": [[1, 1], [1, 0], [0, 0]]},
    ),
    Example([[noise(2, *size, dtype="uint16") for size in SIZES]], {"blue_position": [1, 1]}),
    *(
        Example([[noise(*size) for size in SIZES]], {"blue_position": [1, 0], "algorithm": name})
        for name in ("edgeaware_ocv", "gray_ocv")
    ),
]


def camera(kind, output, *channels, **args):
    frames = [noise(*size, *channels) for size in SIZES]
    return Example([frames], {"image_type": kind, "output_type": output, **args})


def resized(**args):
    return Example([], {"filenames": NAMES * 6, "num_frames": 2, **args})


EXAMPLES = {
    "color_space_conversion": [
        camera("nv12", "rgb", matrix="bt709"),
        camera("i420", "gray", range="full"),
        camera("yuyv", "bgr", 2),
        camera("bgra", "rgb", 4),
    ],
    "debayer": DEBAYER,
    "decoders.video": DECODING,
    "element_extract": Example([CLIPS], {"element_map": [2, 0]}),
    "experimental.debayer": DEBAYER[0],
    "experimental.decoders.video": DECODING[:3],
    "experimental.readers.video": Example([], {"filenames": NAMES, "num_frames": 3}),
    "per_frame": Example([[noise(n, 2) for n in (3, 0, 1)]]),
    "readers.video": Example([], {"filenames": NAMES, "sequence_length": 3, "labels": [4, 5, 6]}),
    "readers.video_resize": [
        resized(resize_x=9),
        resized(resize_y=9),
        resized(size=[5, 7]),
        resized(resize_shorter=9, max_size=20),
        resized(resize_longer=9),
        resized(size=[5, 99], min_filter="cubic", mag_filter="nn"),
        resized(size=[5, 7], roi_start=[1, 1], roi_end=[6, 9]),
    ],
    "sequence_rearrange": Example(
        [CLIPS], {"new_order": [1, 1, 0]}, other_values={"new_order": [[2], [0, 1]]}
    ),
}

"""Cases of the operators that take files."""

import io

import numpy as np

from cases import Data, case, drawn, each, ints, types
from cases.data import JPEGS, PHOTOS, files, paths_like

TURNED = files("formats/exif/hopper_orientation_[567].jpg")
LOSSLESS = files(
    "formats/png/pngsuite/basn2c08.png", "formats/bmp/rgb24.bmp", "formats/pnm/hopper.ppm"
)
MORE = files(
    "formats/tiff/video-001.tiff", "formats/webp/*.lossy.webp", "formats/png/*/basn3p04.png"
)
DEEP = files("formats/png/pngsuite/g0*0g16.png")
WAVS = files("speech/digits/*/*")
STEREO = files("speech/sentences/*stereo*", "speech/sentences/1*", "formats/ogg_vorbis/RL.ogg")
VIDEOS = files(*["video/bear-vp9*"] * 3)


def as_npy(array):
    np.save(file := io.BytesIO(), array)
    return np.frombuffer(file.getvalue(), np.uint8).copy()


def photo_paths():
    return [np.frombuffer(bytes(p), np.uint8).copy() for p in paths_like("photos/*/*")[:3]]


CASES = [
    case("decoders.image", JPEGS),
    case("decoders.image/turned", TURNED),
    case("decoders.image/stored", TURNED, adjust_orientation=False),
    case("decoders.image/lossless", LOSSLESS),
    case("decoders.image/more", MORE),
    case("decoders.image/bgr", JPEGS, output_type=types.BGR),
    case("decoders.image/gray", JPEGS, output_type=types.GRAY),
    case("decoders.image/ycbcr", JPEGS, output_type=types.YCbCr),
    case("decoders.image/float", JPEGS, dtype=types.FLOAT),
    case("decoders.image/uint16", JPEGS, dtype=types.UINT16),
    case("decoders.image/int16", JPEGS, dtype=types.INT16, output_type=types.BGR),
    case("decoders.image/any", LOSSLESS, output_type=types.ANY_DATA),
    case("decoders.image/deep", DEEP, output_type=types.ANY_DATA),
    case("decoders.image/deep-uint16", DEEP, output_type=types.ANY_DATA, dtype=types.UINT16),
    case("decoders.image/deep-float", DEEP, output_type=types.ANY_DATA, dtype=types.FLOAT),
    case("decoders.image/deep-rgb", DEEP, dtype=types.UINT16),
    case("decoders.image/fancy", JPEGS, jpeg_fancy_upsampling=True),
    case("decoders.image/fast", JPEGS, use_fast_idct=True),
    case("decoders.image_crop", JPEGS, crop=(100, 120), crop_pos_x=0.25, crop_pos_y=1.0),
    case("decoders.image_crop/each", JPEGS, crop_h=each(9, 50, 99), crop_w=80, rounding="truncate"),
    case("decoders.image_slice", JPEGS, each(*[[0.1, 0.2]] * 3), each(*[[0.5, 0.6]] * 3)),
    case("decoders.image_slice/start", JPEGS, start=[10, 20], shape=[99, 77], axis_names="HW"),
    case("decoders.image_slice/end", JPEGS, rel_start=[0.2, 0.4], rel_end=[0.8, 1], axes=[0, 1]),
    drawn("decoders.image_random_crop", TURNED, batch_size=600),
    case("peek_image_shape", JPEGS),
    case("peek_image_shape/turned", TURNED, dtype=types.INT32),
    case("peek_image_shape/gray", JPEGS, image_type=types.GRAY, adjust_orientation=False),
    case("decoders.audio", WAVS),
    case("decoders.audio/int16", WAVS, dtype=types.INT16, downmix=True),
    case("decoders.audio/downmix", STEREO, downmix=True),
    case(
        "decoders.audio/rate", WAVS, sample_rate=each(16000, 11025, 22050), downmix=True, quality=90
    ),
    case("decoders.numpy", PHOTOS.map(as_npy)),
    case("decoders.numpy/dtype", PHOTOS.map(as_npy), dtype=types.FLOAT),
    case("decoders.video", VIDEOS, start_frame=ints(0, 2, 5), sequence_length=3, stride=2),
    case("decoders.video/frames", VIDEOS, frames=[4, 0, 999], fill_value=[9, 8, 7]),
    case(
        "experimental.inputs.video",
        name="input",
        sequence_length=4,
        feed=Data(lambda: VIDEOS.load()[:1]),
    ),
    case("external_source", name="input", layout="HWC", feed=PHOTOS),
    case("io.file.read", Data(photo_paths)),
    case(
        "decoders.image_crop/float",
        TURNED,
        crop=(40, 50),
        dtype=types.FLOAT,
        adjust_orientation=False,
    ),
    case(
        "decoders.image_slice/pixels",
        TURNED,
        each(*[[9, 20]] * 3),
        each(*[[50, 60]] * 3),
        normalized_anchor=False,
        normalized_shape=False,
        output_type=types.BGR,
    ),
    drawn(
        "decoders.image_random_crop/narrow",
        TURNED,
        batch_size=600,
        random_area=[0.3, 0.5],
        random_aspect_ratio=0.8,
        num_attempts=100,
    ),
    case("decoders.video/end", VIDEOS, start_frame=26, end_frame=33, pad_mode="reflect_101"),
]

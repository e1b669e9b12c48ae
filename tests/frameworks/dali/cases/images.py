"""Cases of the operators on pixels."""

import numpy as np

from cases import case, drawn, each, expression, ints, types
from cases.data import (
    CLIPS,
    FLOAT_PATCHES,
    FLOAT_PHOTOS,
    GRAYS,
    PATCHES,
    PHOTOS,
    PLANES,
    SPECTRA,
    VOLUMES,
)

NORMAL = {"mean": [124.0, 116.0, 104.0], "std": [58.0, 57.0, 57.5]}
FACTORS = each(0.6, 1.0, 1.4)
SHAPES = ints([375, 500], [200, 200], [480, 320])
SHEAR = [0.9, 0.2, 10.0, -0.1, 1.1, 5.0]
TINY = PATCHES.map(lambda patch: patch[:4, :4], "HWC")


def with_a_drawn_filter(dali, images):
    drawn_filter = dali.fn.random.choice([dali.types.INTERP_NN] * 2)
    return dali.fn.resize(images, size=[96, 128], interp_type=drawn_filter)


GEOMETRY = [
    case("crop", PHOTOS, crop=(100, 120), crop_pos_x=each(0, 0.3, 1), crop_pos_y=0.7),
    case("crop/centre", PHOTOS, crop=(224, 224)),
    case("crop/tie", PATCHES, crop=(47, 59)),
    case("crop/truncate", PHOTOS, crop_h=101, crop_w=each(7, 50, 99), rounding="truncate"),
    case("crop/pad", PATCHES, crop=(60, 70), out_of_bounds_policy="pad", fill_values=[1, 2, 3]),
    case("crop/trim", PATCHES, crop=(40, 70), out_of_bounds_policy="trim_to_shape"),
    case("crop/clips", CLIPS, crop=(20, 30), dtype=types.FLOAT),
    case("crop/volumes", VOLUMES, crop_d=8, crop_h=10, crop_w=12, crop_pos_z=0.25),
    case("crop_mirror_normalize", PATCHES, crop=(32, 32), mirror=ints(0, 1, 1), **NORMAL),
    case(
        "crop_mirror_normalize/half",
        PATCHES,
        dtype=types.FLOAT16,
        output_layout="HWC",
        pad_output=True,
        **NORMAL,
    ),
    case("crop_mirror_normalize/bytes", PLANES, dtype=types.INT8, scale=64, shift=3, **NORMAL),
    case(
        "crop_mirror_normalize/pad",
        PATCHES,
        crop=(60, 70),
        out_of_bounds_policy="pad",
        fill_values=9,
        **NORMAL,
    ),
    case("crop_mirror_normalize/clips", CLIPS, output_layout="FCHW", mean=FACTORS, std=FACTORS),
    case("flip", PHOTOS),
    case("flip/each", PLANES, horizontal=ints(0, 1, 1), vertical=ints(1, 0, 1)),
    case("flip/volumes", VOLUMES, horizontal=0, depthwise=1),
    case("resize", PHOTOS, resize_x=224, resize_y=200).inside(3),
    case("resize/border", PHOTOS, resize_x=224, resize_y=200),
    case("resize/larger", PATCHES, size=[100, 150]),
    case("resize/shorter", PHOTOS, resize_shorter=256),
    case("resize/longer", PHOTOS, resize_longer=each(100, 200, 300), max_size=250),
    case("resize/subpixel", PHOTOS, resize_shorter=256, subpixel_scale=True).inside(3),
    case("resize/not-smaller", PATCHES, size=96, mode="not_smaller"),
    case("resize/not-larger", PATCHES, size=[32, 32], mode="not_larger").inside(3),
    case("resize/stretch", PATCHES, resize_x=20, mode="stretch").inside(3),
    case("resize/triangular", PHOTOS, size=[99, 77], interp_type=types.INTERP_TRIANGULAR).inside(3),
    case("resize/plain", PHOTOS, size=[224, 224], antialias=False),
    case("resize/nearest", PATCHES, size=[16, 128], interp_type=types.INTERP_NN),
    case("resize/ties", PATCHES, size=[20, 100], interp_type=types.INTERP_NN),
    case("resize/cubic", PHOTOS, size=[224, 224], interp_type=types.INTERP_CUBIC).inside(3),
    case("resize/lanczos", PHOTOS, size=[224, 224], interp_type=types.INTERP_LANCZOS3).inside(3),
    case("resize/gaussian", PHOTOS, size=[224, 224], interp_type=types.INTERP_GAUSSIAN).inside(3),
    case(
        "resize/filters",
        PATCHES,
        size=[24, 128],
        min_filter=types.INTERP_LINEAR,
        mag_filter=types.INTERP_NN,
    ).inside(3),
    case(
        "resize/region",
        PHOTOS,
        size=[64, 64],
        roi_start=[0.2, 0.3],
        roi_end=[0.7, 0.9],
        roi_relative=True,
    ),
    case("resize/attrs", CLIPS, size=[80, 112], dtype=types.FLOAT, save_attrs=True),
    case("resize/volumes", VOLUMES, resize_x=16, resize_y=12, resize_z=8),
    case("resize_crop_mirror", PATCHES, size=[96, 128], crop=(64, 64), mirror=ints(0, 1, 0)),
    case(
        "resize_crop_mirror/vertical",
        PATCHES,
        resize_shorter=96,
        crop_h=40,
        crop_w=40,
        mirror=ints(2, 3, 0),
    ),
    case("tensor_resize", PATCHES, sizes=[96, 32], axes=[0, 1]),
    drawn("random_resized_crop", PATCHES, size=[2, 3], interp_type=types.INTERP_NN),
    drawn("random_resized_crop/border", TINY, size=[2, 3]),
    drawn("random_crop_generator", SHAPES),
    drawn(
        "random_crop_generator/narrow",
        SHAPES,
        random_area=[0.3, 0.5],
        random_aspect_ratio=[0.5, 1.0],
        num_attempts=50,
    ),
    case("rotate", PHOTOS, angle=each(10, -35, 90), keep_size=True, fill_value=0),
    case("rotate/grown", PATCHES, angle=25, fill_value=0),
    case("rotate/canvas", PHOTOS, angle=each(70, 45, 5), fill_value=0),
    case("rotate/size", PATCHES, angle=25, size=[50, 70], dtype=types.FLOAT),
    case("warp_affine", PHOTOS, matrix=SHEAR, fill_value=7),
    case("warp_affine/forward", PATCHES, matrix=SHEAR, inverse_map=False, size=[50, 60]),
    case("warp_affine/input", PATCHES, each(*[np.reshape(SHEAR, (2, 3))] * 3)),
    case("warp_affine/nearest", PATCHES, matrix=[1, 0, 3, 0, 1, -2], interp_type=types.INTERP_NN),
    case("paste", PATCHES, ratio=each(1, 1.5, 2.2), paste_x=0.3, paste_y=1.0, fill_value=[1, 2, 3]),
    case("paste/least", PATCHES, ratio=1, min_canvas_size=90, fill_value=5, n_channels=3),
    case(
        "multi_paste",
        PATCHES,
        in_ids=[0, 2],
        out_anchors=ints(*[[[0, 0], [30, 40]]] * 3),
        output_size=[80, 110],
    ),
    case(
        "multi_paste/shares",
        PATCHES,
        in_anchors_rel=each(*[[[0.25, 0.25]]] * 3),
        shapes_rel=each(*[[[0.5, 0.5]]] * 3),
        out_anchors_rel=each(*[[[0.5, 0.125]]] * 3),
        dtype=types.FLOAT,
    ),
    case("erase", PHOTOS, anchor=[10, 20, 200, 100], shape=[50, 60, 300, 30], fill_value=[1, 2, 3]),
    case(
        "erase/shares",
        PATCHES,
        anchor=[0.5],
        shape=each([0.25], [0.5], [1]),
        axis_names="W",
        normalized=True,
        centered_anchor=True,
    ),
    case(
        "erase/axes",
        PATCHES,
        anchor=[0.25, 0.5],
        shape=[9, 20],
        axes=[1, 0],
        normalized_anchor=True,
    ),
    case("erase/nothing", PATCHES),
]

COLOUR = [
    case("brightness", PHOTOS, brightness=FACTORS, brightness_shift=0.1),
    case("contrast", PHOTOS, contrast=FACTORS),
    case("contrast/float", FLOAT_PHOTOS, contrast=1.3, dtype=types.UINT8),
    case("brightness_contrast", PHOTOS, brightness=1.1, contrast=FACTORS, contrast_center=100),
    case(
        "brightness_contrast/float",
        CLIPS,
        brightness=FACTORS,
        brightness_shift=0.1,
        dtype=types.FLOAT,
    ),
    case("hsv", PHOTOS, hue=each(-30, 0, 120), saturation=FACTORS, value=0.9),
    case("hsv/float", FLOAT_PHOTOS, hue=20),
    case("hue", PHOTOS, hue=each(-30, 0, 120)),
    case("saturation", PHOTOS, saturation=each(0, 0.5, 1.5)),
    case("color_twist", PHOTOS, hue=15, saturation=0.8, brightness=FACTORS, contrast=1.2),
    case("color_twist/bgr", PHOTOS, hue=40, image_type=types.BGR),
    case("color_space_conversion", PHOTOS, image_type=types.RGB, output_type=types.BGR),
    case("color_space_conversion/gray", PHOTOS, image_type=types.BGR, output_type=types.GRAY),
    case("color_space_conversion/ycbcr", PHOTOS, image_type=types.RGB, output_type=types.YCbCr),
    case("color_space_conversion/back", GRAYS, image_type=types.GRAY, output_type=types.RGB),
    case("equalize", PHOTOS),
    *(
        case(
            f"debayer/{name}",
            GRAYS.map(lambda gray: gray[:200, :300], "HWC"),
            blue_position=ints([0, 0], [0, 1], [1, 1]),
            algorithm=f"{name}_ocv",
        )
        for name in ("bilinear", "edgeaware", "gray", "vng")
    ),
    drawn("noise.gaussian", TINY, mean=3, stddev=10),
    drawn("noise.shot", TINY, factor=20),
    drawn("noise.shot/default", TINY),
    drawn("noise.salt_and_pepper", TINY, prob=0.3, salt_vs_pepper=0.8),
    drawn("noise.salt_and_pepper/channels", TINY, per_channel=True, salt_val=200, pepper_val=9),
]

FILTERS = [
    case("gaussian_blur", PHOTOS, sigma=each(0.5, 1, 3)),
    case("gaussian_blur/window", CLIPS, window_size=[3, 7], dtype=types.FLOAT),
    case("gaussian_blur/volumes", VOLUMES, sigma=1.2),
    case("laplacian", PHOTOS, window_size=5, dtype=types.FLOAT),
    case("filter", PHOTOS, each(*[np.arange(15).reshape(3, 5) / 105] * 3)),
    case("clahe", GRAYS, tiles_x=4, tiles_y=4, clip_limit=2.0),
    case("grid_mask", PHOTOS, tile=60, angle=0.3),
    case("sphere", PHOTOS),
    case("water", PHOTOS),
    case("jpeg_compression_distortion", PHOTOS, quality=ints(10, 50, 90)),
    case(
        "experimental.warp_perspective",
        PHOTOS,
        matrix=each(*[[[1, 0.1, 3], [0, 0.9, 7], [1e-4, 0, 1]]] * 3),
    ),
]

FRAMES = [
    case("element_extract", CLIPS, element_map=[0, 3]),
    case("sequence_rearrange", CLIPS, new_order=[3, 0, 0]),
    case("per_frame", PLANES, replace=True),
    expression(
        "per_frame/argument",
        lambda dali, clips, by: dali.fn.brightness(clips, brightness=dali.fn.per_frame(by)),
        CLIPS,
        each(*[[0.25, 1, 1.5, 2]] * 3),
    ),
]

# What programs do less often.
RARE = [
    case("crop/fractions", PATCHES, crop_h=each(20.7, 30.2, 9.5), crop_w=20.7),
    case(
        "crop_mirror_normalize/same",
        PATCHES,
        output_layout="",
        crop_h=9,
        crop_w=20,
        crop_pos_x=0.1,
        crop_pos_y=0.9,
        rounding="truncate",
    ),
    case("crop_mirror_normalize/any-order", PATCHES, output_layout="CWH"),
    case(
        "crop_mirror_normalize/volumes",
        VOLUMES,
        output_layout="CDHW",
        crop=(8, 10, 12),
        crop_pos_z=1.0,
    ),
    case("resize/mirrored", PATCHES, size=[96, -128]),
    expression("resize/each-filter", with_a_drawn_filter, PATCHES),
    case("dump_image", PATCHES, suffix="patch"),
    case(
        "resize_crop_mirror/region",
        PHOTOS,
        resize_x=200,
        resize_y=240,
        roi_start=[50, 60],
        roi_end=[170, 160],
        crop=(64, 64),
        crop_pos_x=0.0,
        crop_pos_y=0.25,
        dtype=types.FLOAT,
    ),
    case(
        "tensor_resize/scales",
        PATCHES,
        scales=[1.3, 0.45],
        axis_names="HW",
        alignment=[0, 1],
        size_rounding="ceil",
        dtype=types.FLOAT,
    ),
    case(
        "random_resized_crop/fixed",
        PATCHES,
        size=[96, 128],
        random_area=1.0,
        random_aspect_ratio=4 / 3,
        dtype=types.FLOAT,
    ),
    case("rotate/volumes", VOLUMES, angle=20, axis=[1, 2, 3], fill_value=0),
    case("rotate/nearest", PATCHES, angle=90, interp_type=types.INTERP_NN),
    case(
        "multi_paste/inputs",
        PATCHES,
        PATCHES,
        in_anchors=ints(*[[[0, 0], [3, 4]]] * 3),
        shapes=ints(*[[[40, 50], [20, 20]]] * 3),
        output_size=[70, 80],
    ),
    case("erase/fractions", PATCHES, anchor=[3.6, 2.6], shape=[0.3, 0.2], normalized_shape=True),
    case("brightness/float", PATCHES, brightness=1.2, dtype=types.FLOAT),
    case("color_twist/float", FLOAT_PATCHES, contrast=1.3, hue=10),
    case("hsv/to-float", PATCHES, hue=30, dtype=types.FLOAT),
    case("gaussian_blur/spectra", SPECTRA, sigma=2.0),
    case(
        "filter/valid", PATCHES, each(*[[[1, -2], [3, 0.5]]] * 3), mode="valid", dtype=types.FLOAT
    ),
    case("sphere/linear", PATCHES, interp_type=types.INTERP_LINEAR, mask=ints(1, 0, 1)),
    case(
        "water/linear",
        PATCHES,
        interp_type=types.INTERP_LINEAR,
        ampl_x=3,
        freq_y=0.2,
        phase_x=1,
        fill_value=9,
    ),
]

CASES = GEOMETRY + COLOUR + FILTERS + FRAMES + RARE

"""Video, cameras, AVIF and HEIC against references that only PyPI has, and the clips' sample."""

import io

import numpy as np
import pytest
from PIL import Image

import capi
from image_files import saved
from media_images import check_cut, check_image
from pipelines import sample_script
from references import assert_near, assert_same, noise, photo, refuses
from video_files import check_against_ffmpeg, video


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
def test_avif_of_limited_range_is_pillows(subsampling):
    pytest.importorskip("pillow_avif")
    image = Image.fromarray(photo()[:60, :90])
    check_image(bytes(saved(image, "AVIF", range="limited", subsampling=subsampling)), "cpu")


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_avif_is_pillows(mode, orientation, device):
    pytest.importorskip("pillow_avif")
    exif = Image.Exif()
    exif[0x112] = orientation
    image = Image.fromarray(np.dstack([photo()[:21, :34], noise(21, 34)])).convert(mode)
    data = bytes(saved(image, "AVIF", exif=exif, speed=10, max_threads=1))
    check_image(data, device)
    check_cut(data, "AVIF")


def test_real_images(data_folder, device):
    pytest.importorskip("pillow_avif")
    paths = [path for path in (data_folder / "more-images").iterdir() if ".hei" not in path.name]
    assert paths
    for path in paths:
        check_image(path.read_bytes(), device)


def check_heic(data, device):
    expected = np.asarray(pytest.importorskip("pillow_heif").open_heif(io.BytesIO(data)))
    file = np.frombuffer(data, np.uint8)
    got = capi.apply("decoders.image", [file], device=device, output_type="any_data")
    assert_near(got, [expected], 2)


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_heic_is_pillow_heifs(mode, orientation, device, capfd):
    heif = pytest.importorskip("pillow_heif")
    image, file = Image.fromarray(photo()[:70, :100]).convert(mode), io.BytesIO()
    exif = image.getexif()
    exif[0x112] = orientation
    heif.from_pillow(image).save(file, exif=exif.tobytes())
    check_heic(file.getvalue(), device)
    check_cut(file.getvalue(), "HEIC")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("L", {}),
        ("RGB", {"chroma": 422}),
        ("RGB", {"chroma": 444, "matrix_coefficients": 0, "quality": -1}),
        ("RGB", {"matrix_coefficients": 1, "full_range_flag": 0}),
        ("RGB", {"save_nclx_profile": False}),
    ],
)
def test_heic_in_each_coding_of_colors(mode, options):
    heif = pytest.importorskip("pillow_heif")
    file = io.BytesIO()
    heif.from_pillow(Image.fromarray(photo()[:70, :100]).convert(mode)).save(file, **options)
    expected = np.asarray(heif.open_heif(file).to_pillow().convert("RGB"))
    got = capi.apply("decoders.image", [np.frombuffer(file.getvalue(), np.uint8)])
    assert_near(got, [expected], 2)


def without_a_slice(data):
    """The first slice of HEVC that does not begin a frame becomes filler."""
    data = bytearray(data)
    at = data.index(b"mdat") + 4
    while data[at + 4] >> 1 >= 32 or data[at + 6] >= 128:
        at += 4 + int.from_bytes(data[at : at + 4], "big")
    data[at + 4] = 38 << 1
    return np.frombuffer(data, np.uint8)


def test_a_heic_that_lacks_a_slice_is_a_bad_sample():
    heif = pytest.importorskip("pillow_heif")
    file = io.BytesIO()
    heif.from_pillow(Image.fromarray(noise(200, 200, 3))).save(file, enc_params={"x265:slices": 2})
    check_heic(file.getvalue(), "cpu")
    with refuses("cannot decode the HEIC.*its pixels are damaged"):
        capi.apply("decoders.image", [without_a_slice(file.getvalue())])


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_a_frame_of_hevc_that_lacks_a_slice_is_a_bad_sample(pixels):
    options = {"x265-params": "log-level=none:slices=2"}
    whole = video(3, "mp4", "libx265", size=(196, 202), options=options, pix_fmt=pixels)
    assert capi.apply("decoders.video", [whole])[0].shape == (3, 196, 202, 3)
    with refuses("the video is damaged near frame 0"):
        capi.apply("decoders.video", [without_a_slice(whole)])


def test_real_heic(data_folder, device):
    paths = list((data_folder / "more-images").glob("*.hei?"))
    assert paths
    for path in paths:
        check_heic(path.read_bytes(), device)


@pytest.mark.parametrize(
    ("kind", "shape", "code"),
    [
        ("nv12", (60, 50), "YUV2RGB_NV12"),
        ("i420", (63, 50), "YUV2RGB_I420"),
        ("yuyv", (41, 50, 2), "YUV2RGB_YUYV"),
        ("bgra", (41, 51, 4), "BGRA2RGB"),
    ],
)
def test_cameras_formats_are_opencvs(kind, shape, code, apply):
    cv2, frame = pytest.importorskip("cv2"), noise(*shape)
    got = apply("color_space_conversion", [frame], image_type=kind, output_type="rgb")
    assert_near(got, [cv2.cvtColor(frame, getattr(cv2, f"COLOR_{code}"))], 1)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("tile", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_debayer_is_opencvs(tile, dtype, apply):
    cv2, mosaic = pytest.importorskip("cv2"), noise(40, 52, dtype=dtype)
    got = apply("debayer", [mosaic], blue_position=divmod(3 - tile.index("B"), 2))
    assert_same(got, [cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{tile}2RGB"))])


def test_the_sample_learns_whether_clips_darken(tmp_path):
    for name, direction in {"darker": -1, "lighter": 1}.items():
        (tmp_path / name).mkdir()
        for i in range(4):
            levels = 128 + direction * (np.arange(40) * 5 - 100)
            frames = [np.full((32, 32, 3), level + i, "uint8") for level in levels]
            video(frames).tofile(tmp_path / name / f"{i}.mp4")
    sheet = tmp_path / "clips.png"
    losses = sample_script("train_clips.py")["train"](str(tmp_path), 40, str(sheet), size=16)
    assert np.mean(losses[-5:]) < losses[0] / 2
    assert Image.open(sheet).size == (8 * 20 + 4, 8 * 20 + 4)


# Only PyPI's PyAV has these encoders, and so can write B-frames in H.264 and HEVC.
@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
@pytest.mark.parametrize(
    ("codec", "settings"),
    [
        ("x264", "bframes=3"),
        ("x264", "open-gop=1:bframes=3:scenecut=0:b-adapt=0"),
        ("x264", "intra-refresh=1:bframes=0:ref=1"),
        ("x264", "interlaced=1"),
        ("x265", "log-level=none:open-gop=1:bframes=3:b-adapt=0"),
        ("x265", "log-level=none:temporal-layers=3"),
        ("x265", "log-level=none:radl=2:open-gop=0:min-keyint=8"),
    ],
)
def test_reordered_frames_in_any_order(container, codec, settings, device):
    options = {f"{codec}-params": settings}
    check_against_ffmpeg(
        video(30, container, f"lib{codec}", size=(64, 64), options=options), device
    )

"""decoders.video, against FFmpeg's own frames."""

import struct

import numpy as np
import pytest

import capi
import feedline as fl
from feedline import fn
from references import assert_same, refuses
from seeds import RNG
from soaking import resident_bytes
from video_files import check_against_ffmpeg, ffmpeg_sound, sound, video

B_FRAMES = {"codec": "mpeg2video", "max_b_frames": 2}  # Its groups are open.
KINDS = {
    "h264": {},
    "h264 in matroska": {"container": "matroska"},
    "h264 in mpegts": {"container": "mpegts"},
    "h264 in flv": {"container": "flv"},
    "h264 in avi": {"container": "avi"},
    "fragments": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "variable rate": {"times": [i * i // 7 + i for i in range(30)]},
    "edit list that hides frames": {"times": range(-11, 19)},
    "open groups": {"container": "mov", **B_FRAMES},
    "open groups in mpegts": {"container": "mpegts", **B_FRAMES},
    "open groups in mpeg": {"container": "mpeg", **B_FRAMES},
    "mpeg4 in avi": {"container": "avi", "codec": "mpeg4", "max_b_frames": 2},
    "wmv": {"container": "asf", "codec": "wmv2"},
    "odd vp9": {"container": "webm", "codec": "libvpx-vp9", "size": (35, 47)},
    "full range": {"container": "avi", "codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "bt709": {"container": "matroska", "codec": "ffv1", "colorspace": 1, "pix_fmt": "yuv444p"},
    "bt2020": {"container": "matroska", "codec": "ffv1", "colorspace": 9, "pix_fmt": "yuv420p10le"},
    "411": {"container": "matroska", "codec": "ffv1", "pix_fmt": "yuv411p"},
    "gray": {"container": "matroska", "codec": "ffv1", "pix_fmt": "gray"},
    "rgb": {"container": "avi", "codec": "rawvideo", "pix_fmt": "bgr24"},
}


def decode(data, device="cpu", **args):
    return capi.apply("decoders.video", [data], device=device, **args)


def numbers(data, copies=1, **args):
    args |= {"return_frame_numbers": True, "options": {"seed": 1}}
    return np.array(capi.apply("decoders.video", [data] * copies, **args)[1]).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_frames_and_times_are_ffmpegs_in_any_order(kind, device):
    check_against_ffmpeg(video(**KINDS[kind]), device)


@pytest.mark.parametrize("kind", KINDS)
def test_the_gpu_gives_the_bytes_of_the_cpu(kind, gpu):
    data = video(**KINDS[kind])
    assert_same(decode(data, "gpu"), decode(data))


def test_real_files(data_folder, device):
    paths = sorted((data_folder / "video").iterdir())
    assert paths
    for path in paths:
        check_against_ffmpeg(np.fromfile(path, np.uint8), device, 61 if "edit" in path.name else 7)


def test_a_recording_that_starts_within_a_group():
    data = video(40, "mpegts", **B_FRAMES)
    check_against_ffmpeg(data[188 * (len(data) // 188 // 3) :], "cpu")


def turned(data, a, b, c, d):
    """With this display matrix."""
    at = bytes(data).index(b"tkhd") + 44
    matrix = struct.pack(">5i", *(value << 16 for value in (a, b, 0, c, d)))
    return np.frombuffer(bytes(data[:at]) + matrix + bytes(data[at + 20 :]), np.uint8)


@pytest.mark.parametrize(
    ("matrix", "upright"),
    [
        ((0, 1, -1, 0), lambda frames: np.rot90(frames, -1, (1, 2))),
        ((0, -1, 1, 0), lambda frames: np.rot90(frames, 1, (1, 2))),
        ((-1, 0, 0, -1), lambda frames: frames[:, ::-1, ::-1]),
        ((-1, 0, 0, 1), lambda frames: frames[:, :, ::-1]),
        ((1, 0, 0, 1), lambda frames: frames),
    ],
)
def test_frames_are_upright_and_only_the_kept_window_is_made(matrix, upright, device):
    data = video(4)
    expected = upright(decode(data)[0])
    data = turned(data, *matrix)
    assert_same(decode(data, device), [expected])
    for op, args in [
        ("crop", {"crop": [11, 20], "crop_pos_x": 0.3, "crop_pos_y": 1}),
        ("crop_mirror_normalize", {"crop": [1, 1], "crop_pos_x": 1, "crop_pos_y": 0}),
        ("random_resized_crop", {"size": [9, 9], "seed": 3, "random_area": [0.1, 0.3]}),
    ]:
        graph = capi.Graph(batch_size=1, num_threads=1)
        frames = graph.add("decoders.video", graph.add("external_source", name="x"), device=device)
        pipeline = graph.build(graph.add(op, frames, **args))
        pipeline.feed("x", [data])
        assert_same(pipeline.run()[0], capi.apply(op, [expected], **args))
        assert pipeline.stats()["nodes"][1]["counters"]["decoded_pixels"] < expected.size / 3 / 2


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"start_frame": 1, "stride": 2}, [1, 3]),
        ({"start_frame": 1, "end_frame": 4, "stride": 2}, [1, 3]),
        ({"start_frame": 3, "end_frame": 7}, [3, 4, -1, -1]),
        ({"start_frame": 3, "sequence_length": 4, "pad_mode": "none"}, [3, 4]),
        ({"start_frame": 3, "sequence_length": 4, "pad_mode": "edge"}, [3, 4, 4, 4]),
        ({"start_frame": 3, "sequence_length": 9, "pad_mode": "symmetric"}, "344321001"),
        ({"start_frame": 3, "sequence_length": 8, "pad_mode": "reflect"}, "34321012"),
        ({"frames": [9, 0], "pad_mode": "repeat"}, [4, 0]),
        ({"num_frames": 4, "stride": 2}, [0, 2, 4, 4]),
        ({"num_frames": 2, "stride": 2, "sampling": "center"}, [1, 3]),
        ({"num_frames": 3, "sampling": "uniform"}, [0, 2, 4]),
        ({"num_frames": 7, "sampling": "segments"}, "0123444"),
        ({"num_frames": 3, "fps": 15}, [0, 2, 4]),
        ({"num_frames": 10, "fps": 60}, "0011223344"),
    ],
)
def test_which_frames_are_taken(args, expected):
    data = video(5, "matroska")
    expected = [*map(int, expected)]
    assert numbers(data, **args) == [expected]
    frames = np.concatenate([decode(data)[0], np.zeros((1, 48, 64, 3), "u1")])
    assert_same(decode(data, **args), [frames[expected]])


def test_padding_has_its_color(device):
    [frames] = decode(video(2), device, start_frame=5, sequence_length=2, fill_value=[1, 2, 3])
    assert_same([frames], [np.broadcast_to(np.array([1, 2, 3], "u1"), (2, 48, 64, 3))])


def test_drawn_clips_reach_every_place():
    data = video(9, size=(16, 16))
    clips = numbers(data, 60, num_frames=3, stride=2)
    assert {tuple(clip) for clip in clips} == {(i, i + 2, i + 4) for i in range(5)}
    parts = np.transpose(numbers(data, 60, num_frames=3, sampling="segments"))
    assert [set(part) for part in parts.tolist()] == [{0, 1, 2}, {3, 4, 5}, {6, 7, 8}]


def test_fps_follows_the_times_of_a_variable_rate():
    data = video(6, times=[0, 1, 2, 9, 10, 20])
    assert numbers(data, num_frames=5, fps=6) == [[0, 2, 4, 4, 5]]


@pytest.mark.parametrize(
    ("container", "codec"), [("mp4", "aac"), ("matroska", "pcm_s16le"), ("mpegts", "aac")]
)
def test_a_clips_sound_is_that_of_its_span(container, codec):
    data = video(60, container, sound=codec, size=(16, 16))
    whole, rate, start = ffmpeg_sound(data)
    for first in (0, 7, 41):
        args = {"start_frame": first, "sequence_length": 3, "stride": 3}
        _, [times], [audio], [got_rate] = decode(
            data, return_timestamps=True, return_audio=True, **args
        )
        assert got_rate == rate
        assert abs(len(audio) - 7 / 30 * rate) < 50
        at = round((times[0] - start) * rate)
        shifts = range(max(at - 48, 0), at + 49) if container == "matroska" else [at]
        assert min(np.abs(audio - whole[i : i + len(audio)]).max() for i in shifts) < 0.01


def test_a_video_without_sound_gets_silence_and_a_warning():
    with pytest.warns(fl.Warning, match="has no sound"):
        _, audio, rate = fn.decoders.video(fl.as_batch([video(6)]), return_audio=True)
    assert_same([np.asarray(audio[0])], [np.zeros((int(np.asarray(rate[0])) // 5, 1), "f4")])


def test_hdr_warns():
    data = video(2, "matroska", "ffv1", pix_fmt="yuv420p10le", color_trc=16)
    with pytest.warns(fl.Warning, match="HDR, which is not tone-mapped"):
        fn.decoders.video(fl.as_batch([data]))


def bytes_of(text):
    return np.frombuffer(text, np.uint8)


def test_bad_files_say_what_is_wrong(tmp_path, capfd):
    def half(data):
        return data[: len(data) // 2]

    video(container="mpegts").tofile(tmp_path / "other.ts")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{tmp_path}/other.ts\n#EXT-X-ENDLIST"
    joined = [video(8, "mpegts"), video(8, "mpegts", size=(32, 32), times=range(8, 16))]
    for data, message in [
        (bytes_of(b""), "the file is empty"),
        (bytes_of(b"plain text" * 99), "none of the containers"),
        (bytes_of(playlist.encode()), "none of the containers"),
        (bytes_of(f"ffconcat version 1.0\nfile '{tmp_path}/other.ts'".encode()), "like 'concat'"),
        (half(video()), "header is cut or damaged"),
        (half(video(container="matroska")), "the file is cut"),
        (half(video(container="avi")), "the file is cut"),
        (sound("mp4", "aac", 0.1), "no video stream"),
        (np.concatenate(joined), "changes size, from 64 x 48 at frame 0 to 32 x 32 at frame 8"),
    ]:
        with refuses(message) as refusal:
            decode(data)
        assert refusal.value.status == capi.BAD_DATA
    assert capfd.readouterr() == ("", "")


def test_limits():
    data = video(2)
    with refuses("64 x 48 pixels is more than the 3000 that max_pixels allows"):
        decode(data, options={"max_pixels": 3000})
    with refuses("70000 frames; the limit is 65536"):
        decode(data, sequence_length=70000)
    with refuses("the limit is 2147483648 pixels in all"):
        decode(video(1, size=(256, 256)), sequence_length=40000)
    with refuses("spans 20000 s, so its sound would have more than 134217728 samples"):
        decode(video(2, "matroska", times=[0, 300_000]), return_audio=True)
    with refuses("'start_frame' is 2, but the video has 2 frames"):
        decode(data, start_frame=2)
    with refuses("'frames' holds 2, but the video has 2 frames"):
        decode(data, frames=[2], pad_mode="none")


@pytest.mark.own_process
def test_eager_calls_with_different_arguments_share_their_sessions():
    data = video([np.zeros((720, 1280, 3), np.uint8)] * 2)
    sizes = []
    with fl.eager(num_threads=1):  # Each thread's first clip takes some memory too.
        for end in range(1, 17):
            fn.decoders.video([data], end_frame=end, stride=end)
            sizes.append(resident_bytes())
    # A session of its own would keep at least each call's frame, of 1.4 MB.
    assert np.median(np.diff(sizes)) < 1 << 19


@pytest.mark.parametrize("kind", ["h264", "odd vp9", "mpeg4 in avi", "open groups in mpegts"])
def test_damage_spoils_no_other_clip(kind, capfd):
    good = video(12, **KINDS[kind])
    graph = capi.Graph(batch_size=2, num_threads=1, on_error="skip", max_pixels=1 << 20)
    pipeline = graph.build(graph.add("decoders.video", graph.add("external_source", name="x")))
    expected, skipped = decode(good)[0], 0
    for _ in range(40):
        bad = good.copy()
        bad[RNG.integers(len(bad), size=12)] = RNG.integers(256, size=12)
        pipeline.feed("x", [bad, good])
        assert_same([pipeline.run()[0][-1]], [expected])
        skipped += len(pipeline.skipped)
    assert skipped > 0
    assert capfd.readouterr() == ("", "")

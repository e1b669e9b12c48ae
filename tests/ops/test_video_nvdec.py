"""NVDEC beside the cores. The reference is what FFmpeg decodes on the CPU, byte for byte."""

import io
import subprocess
import sys

import numpy as np
import pytest

import capi
import feedline as fl
from feedline import fn
from reader_support import warnings_of
from references import assert_same, refuses
from seeds import RNG
from video_files import H264, av, video

SIZE = (180, 212)  # No multiple of a block, and above every engine's least.
OPEN_GROUPS = "open-gop=1:scenecut=0:b-adapt=0:bframes=3:keyint=10:min-keyint=10"
X264 = {"codec": "libx264", "options": {"x264-params": "scenecut=0:b-adapt=0"}}
X265 = {"codec": "libx265", "options": {"x265-params": f"{OPEN_GROUPS}:log-level=none:pools=1"}}
VP9 = {"codec": "libvpx-vp9", "options": {"cpu-used": "5", "auto-alt-ref": "1"}}
AV1 = {"codec": "libsvtav1", "options": {"preset": "10", "svtav1-params": "lp=1"}, "bit_rate": 0}
TAKEN = {
    "h264": {},
    "h264 in mpegts": {"container": "mpegts"},
    "h264 in full range": {"container": "matroska", "colorspace": 1, "color_range": 2},
    "h264 with an edit list": {"times": range(-11, 19)},
    "h264 with b-frames": X264,
    "h264 with open groups": {"codec": "libx264", "options": {"x264-params": OPEN_GROUPS}},
    "h264 with slices": {"codec": "libx264", "options": {"slices": "3"}, "container": "flv"},
    "h264 with intra refresh": {"codec": "libx264", "options": {"intra-refresh": "1"}},
    "hevc": X265,
    "hevc in mpegts": {**X265, "container": "mpegts"},
    "hevc in 10 bits": {**X265, "pix_fmt": "yuv420p10le", "colorspace": 9, "color_range": 2},
    "vp9": {**VP9, "container": "webm", "colorspace": 1},
    "vp9 in 10 bits": {**VP9, "pix_fmt": "yuv420p10le"},
    "av1": AV1,
    "av1 in 10 bits": {**AV1, "container": "matroska", "pix_fmt": "yuv420p10le", "colorspace": 1},
}
LEFT = {
    "mpeg4": ({"codec": "mpeg4"}, "of a kind that NVDEC does not take"),
    "odd": ({**VP9, "size": (181, 211)}, "of a kind that NVDEC does not take"),
    "tiny": ({**VP9, "size": (32, 32)}, "does not decode its codec at 32 x 32"),
    "444": ({**VP9, "pix_fmt": "yuv444p"}, "its pixel format is yuv444p"),
    "interlaced": ({"codec": "libx264", "options": {"x264-params": "tff=1"}}, "interlaced"),
    "lossless": ({"codec": "libx264", "options": {"qp": "0"}}, "its profile is number 244"),
    "grain": ({**AV1, "options": {"svtav1-params": "film-grain=20:lp=1"}}, "film grain"),
}


def made(settings, frames=30, **changes):
    codec, pixels = settings.get("codec", H264), settings.get("pix_fmt", "yuv420p")
    formats = av.Codec(codec, "w").video_formats if codec in av.codecs_available else []
    if pixels not in [each.name for each in formats]:
        pytest.skip(f"PyAV has no {codec} for {pixels}")
    return video(frames, **{"size": SIZE, **settings, **changes})


def decoder_of(device, options=None, per_sample=(), **args):
    graph = capi.Graph(batch_size=64, num_threads=2, **(options or {}))
    args |= {name: graph.add("external_source", name=name) for name in per_sample}
    files = graph.add("external_source", name="files")
    return graph.build(graph.add("decoders.video", files, device=device, **args))


def decoded(pipeline, files, **feeds):
    for name, samples in {"files": files, **feeds}.items():
        pipeline.feed(name, samples)
    return pipeline.run()[0]


def counts(pipeline, node=-1):
    counters = pipeline.stats()["nodes"][node]["counters"]
    return [counters.get(f"clips_on_{side}", 0) for side in ("nvdec", "cores")]


def warned(pipeline):
    return "\n".join(warnings_of(pipeline))


@pytest.fixture(scope="module")
def taken(gpu):
    """Makes videos that NVDEC is to take. Its pipeline keeps the sessions open between tests."""
    keeper = decoder_of("gpu", hw_decoder_load=1)
    decoded(keeper, [video(1, size=SIZE)])

    def make(settings, frames=30, **changes):
        data = made(settings, frames, **changes)
        if settings.get("codec") == AV1["codec"]:
            decoded(keeper, [data])
            if "this GPU does not decode its codec" in warned(keeper):
                pytest.skip("this GPU has no decoder for AV1")
        return data

    return make


@pytest.mark.parametrize("kind", TAKEN)
def test_nvdec_gives_the_bytes_of_the_cores_for_any_frames(kind, taken):
    data = taken(TAKEN[kind])
    [whole] = decoded(decoder_of("cpu"), [data])
    lists = [np.arange(len(whole)), *np.arange(len(whole))[:, None]]
    lists += list(RNG.integers(len(whole), size=(12, 4)))
    pipeline = decoder_of("gpu", per_sample=["frames"], hw_decoder_load=1)
    got = decoded(pipeline, [data] * len(lists), frames=lists)
    assert (counts(pipeline), warned(pipeline)) == ([len(lists), 0], "")
    assert_same(got, [whole[each] for each in lists])


@pytest.mark.parametrize("kind", LEFT)
def test_the_cores_take_what_nvdec_would_decode_otherwise(kind, taken):
    settings, reason = LEFT[kind]
    data = taken(settings, 6)
    pipeline = decoder_of("gpu", hw_decoder_load=1)
    assert_same(decoded(pipeline, [data]), decoded(decoder_of("cpu"), [data]))
    assert counts(pipeline) == [0, 1]
    assert reason in warned(pipeline)


def test_real_files(data_folder, taken):
    files = [np.fromfile(path, np.uint8) for path in sorted((data_folder / "video").iterdir())]
    for args in [{"stride": 7}, {"num_frames": 3, "stride": 2, "sampling": "center"}]:
        pipeline = decoder_of("gpu", hw_decoder_load=1, **args)
        assert_same(decoded(pipeline, files), decoded(decoder_of("cpu", **args), files))
        assert counts(pipeline)[0] >= 6, warned(pipeline)


@pytest.mark.parametrize("kind", ["h264", "hevc", "vp9", "av1"])
def test_one_session_follows_sizes_up_and_down(kind, taken):
    sizes = [(144, 176), (250, 256), (160, 144), (256, 200), (360, 640), (640, 360), (144, 176)]
    pipeline, reference = decoder_of("gpu", hw_decoder_load=1), decoder_of("cpu")
    for size in sizes:
        data = taken(TAKEN[kind], 4, size=size)
        assert_same(decoded(pipeline, [data]), decoded(reference, [data]))
    assert (counts(pipeline), warned(pipeline)) == ([len(sizes), 0], "")


def test_a_batch_is_divided_as_asked_or_by_who_is_free(taken):
    files = [video(12, size=SIZE) for _ in range(4)] * 16
    expected = decoded(decoder_of("cpu"), files)
    for load, on_nvdec in [(0, 0), (0.25, 16), (1, 64)]:
        pipeline = decoder_of("gpu", hw_decoder_load=load)
        assert_same(decoded(pipeline, files), expected)
        assert counts(pipeline) == [on_nvdec, 64 - on_nvdec]
    pipeline = decoder_of("gpu")
    assert_same(decoded(pipeline, files[:2]), expected[:2])
    assert (counts(pipeline), warned(pipeline)) == ([0, 2], "")
    pipeline = decoder_of("gpu")
    assert_same(decoded(pipeline, files), expected)
    assert counts(pipeline)[0] > 0
    assert (sum(counts(pipeline)), warned(pipeline)) == (64, "")


def test_av1_is_not_offered_unless_nvdec_is_asked_for(gpu):
    pipeline = decoder_of("gpu")
    decoded(pipeline, [made(AV1, 12)] * 32)
    assert (counts(pipeline), warned(pipeline)) == ([0, 32], "")
    assert "clips_refused_by_nvdec" not in pipeline.stats()["nodes"][-1]["counters"]


@pytest.mark.parametrize("first_copies", [1, 16])
def test_only_the_first_batch_opens_sessions_unless_nvdec_is_asked_for(first_copies, taken):
    pipeline, tall = decoder_of("gpu"), video(8, size=(2304, 256))
    decoded(pipeline, [video(8, size=SIZE)] * first_copies)
    on_nvdec, on_cores = counts(pipeline)
    assert_same(decoded(pipeline, [tall]), decoded(decoder_of("cpu"), [tall]))
    assert counts(pipeline) == [on_nvdec, on_cores + 1]
    assert "only those that the first batch needed" in warned(pipeline)


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("readers.video", {"dtype": "float32", "normalized": True, "image_type": "ycbcr"}),
        ("readers.video_resize", {"resize_shorter": 50}),
    ],
)
def test_readers_use_it_and_convert_only_a_crop(op, args, taken, tmp_path):
    video(20, size=SIZE).tofile(tmp_path / "a.mp4")

    def built(device, **more):
        graph = capi.Graph(batch_size=4, num_threads=2, prefetch_queue_depth=1, seed=1)
        reading = {"file_root": tmp_path, "sequence_length": 3, "stride": 2, "step": 4}
        clips, labels = graph.add(op, device=device, **reading, **args, **more)
        return graph.build(graph.add("crop", clips, crop=[31, 40], crop_pos_x=0.7), labels)

    pipeline = built("gpu", hw_decoder_load=1)
    for got, expected in zip(pipeline.run(), built("cpu").run(), strict=True):
        assert got.device == "gpu"
        assert_same(got, expected)
    on_nvdec, on_cores = counts(pipeline, 0)
    assert (on_nvdec >= 4, on_cores) == (True, 0)


def packets_of(data):
    with av.open(io.BytesIO(bytes(data))) as container:
        return [(each.pos, each.size) for each in container.demux(video=0) if each.size]


@pytest.mark.parametrize("kind", ["h264", "h264 with b-frames", "hevc", "vp9", "av1"])
def test_damage_spoils_no_session(kind, taken, capfd):
    good = taken(TAKEN[kind], 12, container="mp4")
    [expected] = decoded(decoder_of("cpu"), [good])
    pipeline = decoder_of("gpu", {"on_error": "skip"}, hw_decoder_load=1)
    capfd.readouterr()
    for start, size in packets_of(good) * 2:
        bad = good.copy()
        bad[start + RNG.integers(size, size=6)] = RNG.integers(256, size=6)
        decoded(pipeline, [bad])
        before = counts(pipeline)[0]
        assert_same(decoded(pipeline, [good]), [expected])
        assert counts(pipeline)[0] == before + 1
    assert capfd.readouterr() == ("", "")


def test_the_cores_judge_a_packet_that_ends_in_zeros(taken):
    data = video(6, size=SIZE).copy()
    start, size = packets_of(data)[2]
    data[start + size // 2 : start + size] = 0
    for device in ("cpu", "gpu"):
        with refuses("the video is damaged near frame [12]"):
            decoded(decoder_of(device, hw_decoder_load=1), [data])


@pytest.mark.parametrize("kind", ["h264", "hevc"])
def test_the_cores_decode_what_follows_a_lost_frame(kind, taken):
    file = io.BytesIO()
    whole = io.BytesIO(bytes(taken(TAKEN[kind], 8)))
    with av.open(whole) as source, av.open(file, "w", "mp4") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(source.demux(video=0)):
            if packet.size and number != 1:
                packet.stream = stream
                output.mux(packet)
    files = [np.frombuffer(file.getvalue(), np.uint8), taken(TAKEN[kind], 2)]
    skipping = {"on_error": "skip"}
    pipeline = decoder_of("gpu", skipping, hw_decoder_load=1)
    assert_same(decoded(pipeline, files), decoded(decoder_of("cpu", skipping), files))
    assert counts(pipeline)[0] == 1


def test_a_limit_on_gpu_memory_leaves_it_out_with_a_warning(taken):
    pipeline = decoder_of("gpu", {"max_gpu_memory": 1 << 30}, hw_decoder_load=1)
    decoded(pipeline, [video(2, size=SIZE)])
    assert counts(pipeline) == [0, 1]
    assert "NVDEC is not used" in warned(pipeline)


def test_a_share_for_nvdec_warns_on_the_cpu():
    with pytest.warns(fl.Warning, match="'hw_decoder_load' has no effect on the CPU"):
        fn.decoders.video(fl.as_batch([video(2)]), hw_decoder_load=0.5)


LIVE_PIPELINE = """
import sys
import feedline as fl

clips = {"filenames": sys.argv[1:] * 64, "num_frames": 8, "device": "gpu"}
pipeline = fl.pipeline_def(lambda: fl.fn.readers.video(**clips))(batch_size=32)
"""
EXIT = """
import ctypes
pipeline.run()
ctypes.CDLL(None).exit(0)
"""
CAPTURE = """
import torch
pipeline.run()
counter, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    counter += 1
    for _ in range(8):
        pipeline.run()
graph.replay()
assert counter.item() == 1
assert pipeline.stats()["nodes"][0]["counters"]["clips_on_nvdec"] > 0
"""


@pytest.mark.parametrize("ending", [EXIT, CAPTURE], ids=["exit", "capture"])
def test_sessions_at_work_harm_neither_an_exit_nor_a_graph_capture(ending, gpu, tmp_path):
    if ending is CAPTURE:
        pytest.importorskip("torch")
    video(20, size=SIZE).tofile(tmp_path / "a.mp4")
    command = [sys.executable, "-c", LIVE_PIPELINE + ending, tmp_path / "a.mp4"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr

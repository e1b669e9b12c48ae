"""Small videos, written by PyAV, and what FFmpeg makes of them."""

import io
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import capi
from references import assert_same
from seeds import RNG

av = pytest.importorskip("av")
H264 = "libopenh264" if "libopenh264" in av.codecs_available else "libx264"


def moving_frames(count, height=48, width=64):
    """Smooth colours that pan, so that no two frames are alike."""
    wide = width + 3 * count
    blobs = RNG.integers(0, 256, (height // 12 + 1, wide // 12 + 1, 3), np.uint8)
    scene = np.asarray(Image.fromarray(blobs).resize((wide, height), Image.Resampling.BICUBIC))
    return [np.ascontiguousarray(scene[:, 3 * i : 3 * i + width]) for i in range(count)]


def add_sound(container, stream, seconds):
    time = np.arange(int(seconds * stream.rate)) / stream.rate
    sweep = 0.5 * np.sin(2 * np.pi * (200 + 150 * time) * time)
    frame = av.AudioFrame.from_ndarray(np.stack([sweep, -sweep / 2]).astype("f4"), "fltp", "stereo")
    frame.rate, frame.pts = stream.rate, 0
    container.mux(stream.encode(frame) + stream.encode())


def video(frames=30, container="mp4", codec=H264, *, size=(48, 64), **settings):
    """The file's bytes. `times` are in 30ths of a second, and other settings are the stream's."""
    frames = moving_frames(frames, *size) if isinstance(frames, int) else frames
    times = settings.pop("times", range(len(frames)))
    file = io.BytesIO()
    with av.open(file, "w", container, settings.pop("muxing", {})) as output:
        stream = output.add_stream(codec, 30, {"g": "8", **settings.pop("options", {})})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.bit_rate = 30 * frames[0].size
        encoder.thread_count = 1
        sound = settings.pop("sound", None)
        sound = sound and output.add_stream(sound, 48000, layout="stereo")
        for name, value in {"pix_fmt": "yuv420p", **settings}.items():
            setattr(encoder, name, value)
        for time, pixels in zip(times, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 30)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if sound:
            add_sound(output, sound, len(frames) / 30)
    return np.frombuffer(file.getvalue(), np.uint8)


def sound(container, codec, seconds=1.0, rate=48000, **muxing):
    file = io.BytesIO()
    with av.open(file, "w", container, muxing) as output:
        add_sound(output, output.add_stream(codec, rate, layout="stereo", bit_rate=96000), seconds)
    return np.frombuffer(file.getvalue(), np.uint8)


def ffmpeg_frames(data, stride=1):
    """The frames, upright and in swscale's accurate RGB, and their times.

    An odd last row or column is cut off, as swscale would stretch the chroma to fit it.
    """
    with av.open(io.BytesIO(bytes(data))) as container:
        stream = container.streams.video[0]
        times, decoded = [], []
        for number, frame in enumerate(container.decode(stream)):
            times.append(frame.time)
            decoded += [frame] * (number % stride == 0)
        graph = av.filter.Graph()
        first = decoded[0]
        source = f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}"
        colors = f"colorspace={first.colorspace}:range={first.color_range}"
        graph.link_nodes(
            graph.add("buffer", f"{source}:{colors}:time_base=1/30"),
            graph.add("crop", "floor(iw/2)*2:floor(ih/2)*2:0:0"),
            graph.add("scale", "flags=bilinear+accurate_rnd+full_chroma_int:in_chroma_loc=center"),
            graph.add("format", "rgb24"),
            graph.add("buffersink"),
        ).configure()
        frames = []
        for frame in decoded:
            graph.push(frame)
            frames.append(np.rot90(graph.pull().to_ndarray(), frame.rotation // 90))
    return np.stack(frames), np.sort(times)[::stride]


def ffmpeg_sound(data):
    """[time, channels] as floats, the rate, and the time of the first sample."""
    with av.open(io.BytesIO(bytes(data))) as container:
        frames = list(container.decode(audio=0))
        to_floats = av.AudioResampler("fltp")
        parts = [part.to_ndarray() for frame in frames for part in to_floats.resample(frame)]
        if container.format.name.startswith("mov"):  # Before version 9, FFmpeg keeps the padding.
            parts[-1] = parts[-1][:, : frames[-1].duration]
    return np.concatenate(parts, 1).T, frames[0].rate, frames[0].time


def check_against_ffmpeg(data, device, stride=1):
    expected, times = ffmpeg_frames(data, stride)
    [frames], [got_times] = capi.apply(
        "decoders.video", [data], device=device, stride=stride, return_timestamps=True
    )
    np.testing.assert_allclose(got_times, times, atol=1e-9)
    for frame, reference in zip(frames, expected, strict=True):
        even = frame[: frame.shape[0] // 2 * 2, : frame.shape[1] // 2 * 2]
        assert np.abs(even.astype("i2") - reference).mean() < 1.5
    # Each by itself, and then several in any order: the bytes are those of the whole video.
    count = len(frames)
    lists = [np.array([i]) for i in (range(count) if stride == 1 else RNG.choice(count, 2))]
    lists += [RNG.integers(count, size=4)]
    wanted = capi.Samples(each * stride for each in lists)
    got = capi.apply("decoders.video", [data] * len(lists), device=device, frames=wanted)
    assert_same(got, [frames[each] for each in lists])

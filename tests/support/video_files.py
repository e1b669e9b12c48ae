"""Small videos, written by PyAV, and what FFmpeg makes of them."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from seeds import RNG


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


def video(frames=30, container="mp4", codec="libopenh264", *, size=(48, 64), **settings):
    """The file's bytes. `times` are in 30ths of a second, and other settings are the stream's."""
    frames = moving_frames(frames, *size) if isinstance(frames, int) else frames
    times = settings.pop("times", range(len(frames)))
    file = io.BytesIO()
    with av.open(file, "w", container, settings.pop("muxing", {})) as output:
        stream = output.add_stream(codec, 30, {"g": "8", **settings.pop("options", {})})
        stream.height, stream.width = frames[0].shape[:2]
        stream.bit_rate = 30 * frames[0].size
        stream.codec_context.thread_count = 1
        sound = settings.pop("sound", None)
        sound = sound and output.add_stream(sound, 48000, layout="stereo")
        for name, value in {"pix_fmt": "yuv420p", **settings}.items():
            setattr(stream.codec_context, name, value)
        for time, pixels in zip(times, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 30)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if sound:
            add_sound(output, sound, len(frames) / 30)
    return np.frombuffer(file.getvalue(), np.uint8)


def sound(container, codec, seconds=1.0, rate=48000):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        add_sound(output, output.add_stream(codec, rate, layout="stereo", bit_rate=96000), seconds)
    return np.frombuffer(file.getvalue(), np.uint8)


def ffmpeg_frames(data):
    """All frames, upright and in swscale's accurate RGB, and their times."""
    with av.open(io.BytesIO(bytes(data))) as container:
        stream = container.streams.video[0]
        decoded = list(container.decode(stream))
        graph = av.filter.Graph()
        first = decoded[0]
        source = f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}"
        colors = f"colorspace={first.colorspace}:range={first.color_range}"
        graph.link_nodes(
            graph.add("buffer", f"{source}:{colors}:time_base=1/30"),
            graph.add("scale", "flags=bilinear+accurate_rnd+full_chroma_int"),
            graph.add("format", "rgb24"),
            graph.add("buffersink"),
        ).configure()
        times, frames = sorted(frame.time for frame in decoded), []
        for frame in decoded:
            graph.push(frame)
            frames.append(np.rot90(graph.pull().to_ndarray(), frame.rotation // 90))
    return np.stack(frames), np.array(times)


def ffmpeg_sound(data):
    """[time, channels] as floats, the rate, and the time of the first sample."""
    with av.open(io.BytesIO(bytes(data))) as container:
        frames = list(container.decode(audio=0))
        to_floats = av.AudioResampler("fltp")
        parts = [part.to_ndarray() for frame in frames for part in to_floats.resample(frame)]
    return np.concatenate(parts, 1).T, frames[0].rate, frames[0].time

"""Examples of the operators for videos and clips."""

from examples import FOLDER, Example
from video_files import video

VIDEOS = [
    video(12, size=(16, 32)),
    video(3, "webm", "libvpx-vp9", size=(17, 23)),
    video(20, "avi", "mpeg4", size=(32, 16), max_b_frames=2),
]
NAMES = [FOLDER / f"video{i}" for i in range(len(VIDEOS))]
for data, name in zip(VIDEOS, NAMES, strict=True):
    data.tofile(name)

DECODING = [
    Example([VIDEOS], {"start_frame": 1, "sequence_length": 4, "stride": 2, "fill_value": 9}),
    Example([VIDEOS], {"end_frame": 3}),
    Example([VIDEOS], {"frames": [2, 1, 2], "return_timestamps": True}),
    Example([VIDEOS], {"num_frames": 2, "return_frame_numbers": True}),
]

EXAMPLES = {
    "decoders.video": DECODING,
    "experimental.decoders.video": DECODING[:3],
    "readers.video": Example([], {"filenames": NAMES, "sequence_length": 3, "labels": [4, 5, 6]}),
    "experimental.readers.video": Example([], {"filenames": NAMES, "num_frames": 3}),
    "readers.video_resize": Example([], {"filenames": NAMES, "num_frames": 2, "resize_x": 9}),
}

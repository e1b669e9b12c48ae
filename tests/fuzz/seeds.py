"""Writes the first inputs of each fuzz target into FOLDER/corpus/TARGET.

usage: seeds.py FOLDER
"""

import gzip
import io
import json
import os
import struct
import sys
import tarfile
import zlib
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from PIL import Image, PngImagePlugin

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
from png_files import DEPTHS, chunk, deflated, filtered_rows, png_around, png_like_a_photo
from record_files import MAGIC, example, framed, image_record
from shards import write_shard
from tiff_files import CMYK, GRAY, RGB, YCBCR, tiff_of

FOLDER = Path(sys.argv[1])
NOISE = np.random.default_rng(0).integers(0, 256, (99, 99, 4), "uint8")
EXIF = Image.Exif()
EXIF[0x0112] = 6
XMP = '<x tiff:Orientation="8"/>'


def saved(mode, kind, size=(9, 7), **options):
    file = io.BytesIO()
    Image.fromarray(NOISE[: size[1], : size[0]]).convert(mode).save(file, kind, **options)
    return file.getvalue()


def jpeg():
    for size in [(1, 1), (17, 9), (70, 50)]:
        for options in [{}, {"restart_marker_blocks": 2}, {"quality": 100, "exif": EXIF}]:
            yield saved("L", "JPEG", size, optimize=True, **options)
            for subsampling in range(3):
                yield saved("RGB", "JPEG", size, subsampling=subsampling, **options)


def progressive():
    for size in [(1, 1), (17, 9), (99, 99)]:
        for options in [{}, {"restart_marker_blocks": 2}, {"quality": 100, "exif": EXIF}]:
            yield saved("L", "JPEG", size, progressive=True, **options)
            for sampling in range(3):
                yield saved("RGB", "JPEG", size, progressive=True, subsampling=sampling, **options)
    yield saved("RGB", "JPEG", (99, 99), progressive=True, quality=5)  # It has many empty blocks.


def png():
    for color_type, depths in DEPTHS.items():
        for depth in depths:
            header = (19, 11, depth, color_type, depth in (2, 16))
            yield png_like_a_photo(*header, before=chunk(b"eXIf", EXIF.tobytes()[6:]))
    yield from (png_like_a_photo(9, 7, 8, 2, level=level) for level in (0, 1))
    yield png_like_a_photo(30, 20, 8, 0, strategy=zlib.Z_FIXED)
    yield png_around(deflated(filtered_rows(300, 200, 8, 0, spread=0.15)), 300, 200, 8, 0)
    yield png_like_a_photo(250, 160, 8, 2)  # It has two pieces.


def exif():
    yield from [EXIF.tobytes(), EXIF.tobytes()[6:], XMP.encode()]
    profile = "\nexif\n32\n" + EXIF.tobytes().hex()
    for add in (PngImagePlugin.PngInfo.add_text, PngImagePlugin.PngInfo.add_itxt):
        for compressed in (False, True):
            info = PngImagePlugin.PngInfo()
            add(info, "Raw profile type exif", profile, zip=compressed)
            add(info, "XML:com.adobe.xmp", XMP, zip=compressed)
            yield saved("1", "PNG", pnginfo=info)[8:]


def image():
    for kind in ("PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM"):
        yield from (saved(mode, kind, exif=EXIF) for mode in ("1", "L", "RGB", "RGBA"))
    yield from (saved(mode, "JPEG", progressive=True) for mode in ("L", "RGB", "CMYK"))
    for kind in ("WEBP", "GIF"):
        yield saved("P", kind, lossless=True, save_all=True, append_images=[Image.new("P", (9, 7))])
    for mode, coding in [("1", "group3"), ("1", "group4"), ("P", "tiff_lzw"), ("YCbCr", "jpeg")]:
        yield saved(mode, "TIFF", compression=coding)
    for layout in ({}, {"tile": 16}, {"planar": True, "order": ">"}):
        yield tiff_of(NOISE[:9, :5].astype("uint16"), RGB, tags={338: [1]}, **layout)
        yield tiff_of(NOISE[:9, :5], CMYK, **layout)
        yield tiff_of(NOISE[:9, :5, :3], YCBCR, tags={530: [1, 1]}, **layout)
        yield tiff_of(NOISE[:9, :5, :1].astype("float32"), GRAY, **layout)
        yield tiff_of(NOISE[:9, :5, :1].astype("uint16"), GRAY, 12, **layout)
    for bits, compression in [(8, 1), (4, 2), (16, 3), (32, 3)]:
        header = struct.pack("<8xIIiiHHI12xI4x", 66, 40, 3, 2, 1, bits, compression, 3)
        yield b"BM" + header + b"\x1f\0\0\0" * 3 + b"\0\3abc\0\0\0\0\2\1\0\2x\0\1".ljust(24)
    yield from [b"P1 2 2 01\n#\n1 0", b"P2 2 1 300 7 299", b"P3 1 1 9 1 2 3", b"P6 1 1 999 abcdef"]


def audio():
    def encoded(container, coding=None):
        file = io.BytesIO()
        soundfile.write(file, NOISE.reshape(-1, 2)[:300] / 512, 8000, coding, format=container)
        return file.getvalue()

    yield from map(encoded, ["WAV", "RF64", "W64", "AIFF", "CAF", "AU", "FLAC"])
    mp3, wav = encoded("MP3"), encoded("WAV")
    yield from [mp3 * 2, b"ID3\4\0\0\0\0\0\1x" + bytes(9) + mp3, encoded("OGG", "OPUS") * 2]
    yield from [wav[:40] + bytes(4) + wav[44:], wav[:20] + b"\x55" + wav[21:44] + mp3]


def npy():
    for dtype in ("?", ">i2", "<f4", ">u8"):
        for shape, version in [((), 1), ((5,), 2), ((2, 0), 3), ((3, 4, 5), 1), ((70, 60), 1)]:
            file = io.BytesIO()
            array = np.resize(NOISE, shape).astype(dtype, order="F")
            np.lib.format.write_array(file, array, (version, 0))
            yield file.getvalue()


def file_list():
    (FOLDER / "files/d").mkdir(parents=True, exist_ok=True)
    for name in ("a", "d/b 1.jpg"):
        (FOLDER / "files" / name).touch()
    yield from [b"a 1\nd\\b 1.jpg 2.0\n", b"# c\r\na\r\n./d//b 1.jpg", b'Title\n3;"a"\n1e1|x.jpg']
    yield b'\xef\xbb\xbf,path,label\n0,"a",1\n1,"x""y.jpg",+2\n'
    yield b'file;"a\nb.c";class\na;"x\r\n""y""";1\n'
    yield from [b"id,filename\n7,a\n", b"path,label\na,NaN\n", b"p,q,r\na,1,2\n"]


def urls():
    yield from [b"s3://b/{08..10}/{a,b{1,2}}.tar", b"'https://u:p@h:1/a b?id=1&sig=2' and h://x"]


def shard():
    link = tarfile.TarInfo("b.cls")
    link.type, link.linkname = tarfile.LNKTYPE, "a.cls"
    for kind in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        members = ["./a.jpg", "é" * 60 + "/c.PNG", "a.cls", link]
        yield write_shard(FOLDER / "shard.tar", members, kind).read_bytes().rstrip(b"\0") + bytes(
            1024
        )
    yield gzip.compress((FOLDER / "shard.tar").read_bytes())


def records():
    record = example({"image": b"abc", "label": [-1, 300], "box": [0.5], "names": [b"a", b""]})
    yield from [record, example({"n": [1, 2], "f": [1.5]}, packed=False), b"a:b:float32[2, 1]=1,2"]
    yield from [framed(record) * 2, gzip.compress(framed(record)) * 2, b"0 30\r\n\n30\t7\n"]
    yield image_record(b"odd", 1) + image_record(MAGIC + b"four" + MAGIC + b"x", [2, 3])


def shard_counts():
    yield b'{"a.tar": 3, "successes": "2", "shardlist": [{"url": "set/a.tar", "nsamples": 1.0}]}'
    yield b'{"splits": {"train": {"filenames": ["a.tar"], "shard_lengths": [4]}}}'
    yield b'{"splits": [{"name": "train", "shardLengths": ["3", "2"]}]}'


def json_():
    yield from [b"9\n", b"-1.5e3", b"true", b'{"a": "x\\"NaN", "a": NaN}', b'{"a": {"b": 1}}']
    yield from [b'{"a": [[1, 2], [3, 4.5]]}', b'{"a": [[], [[]], null]}', b"[18446744073709551615]"]


def manifest():
    line = {"audio_filepath": "a.wav", "offset": 1, "duration": "2.5", "text": "é"}
    yield f"{json.dumps(line)}\r\n\n{json.dumps(line | {'duration': 0.5})}\n{{".encode()


def coco():
    images = [{"id": 1, "file_name": "a.jpg", "width": 8, "height": 6}]
    base = {"image_id": 1.0, "category_id": "x", "bbox": [1, 2, 3.5, "4"], "keypoints": [1, 2, 2]}
    runs = [{"size": [6, 8], "counts": counts} for counts in ([30, 8, 10], "n08:")]
    for mask in [[[0, 0, 7.1, -2, 4, 9]], [0, 0, 5, 1, 2, 4], *runs, None]:
        annotations = [base | {"segmentation": mask, "iscrowd": True}]
        categories = [{"id": "x", "name": "é"}]
        listed = {"images": images, "annotations": annotations, "categories": categories}
        yield json.dumps(listed).encode()


def tiny_video(container, codec, **settings):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, 30, {"g": "2"}, width=16, height=16, **settings)
        for i in range(4):
            pixels = NOISE[i : i + 16, :16, :3].copy()
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        output.mux(stream.encode())
    return file.getvalue()


def video():
    for container in ("mp4", "matroska", "mpegts", "avi", "flv"):
        yield tiny_video(container, "libopenh264")
    for codec in ("libopenh264", "libvpx-vp9", "libaom-av1", "mpeg4"):
        yield tiny_video("matroska", codec, colorspace=1, color_range=2)


def nal_units():
    with av.open(io.BytesIO(tiny_video("mp4", "libopenh264"))) as container:
        header = container.streams.video[0].codec_context.extradata
        for packet in container.demux():
            yield bytes([0, len(header)]) + header + bytes(packet)
    yield b"\0\0" + b"\0\0\1\x67\x42" + b"\0\0\1\x41\x88"
    yield b"\1\x17" + b"\1" + bytes(20) + b"\x0f\0" + b"\0\0\0\2\x42\1" + b"\0\0\0\2\0\1"


def tiny_sound(container, codec, rate=8000, seconds=0.3):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate, layout="mono", bit_rate=32000)
        wave = np.sin(np.arange(int(rate * seconds), dtype="float32") / 9)[None] / 2
        frame = av.AudioFrame.from_ndarray(wave, "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def media():
    for mode in ("L", "LA", "RGB", "RGBA", "I;16"):
        yield saved(mode, "JPEG2000")
        yield saved(mode, "JPEG2000", no_jp2=True, irreversible=True, tile_size=(5, 4))
    for pixels in ("yuv420p", "yuv422p10le", "yuv444p", "gray"):
        yield tiny_video("avif", "libaom-av1", pix_fmt=pixels)
    yield from (tiny_sound(container, "aac", seconds=0.7) for container in ("ipod", "adts"))
    yield from (tiny_sound("matroska", codec) for codec in ("flac", "pcm_u8", "alac", "libopus"))
    yield from [tiny_sound("asf", "wmav2"), tiny_sound("ac3", "ac3", 32000)]
    yield tiny_sound("mpegts", "mp2", 16000)
    if data := os.environ.get("FEEDLINE_TEST_DATA"):  # Nothing here can write HEIC or AMR.
        paths = sorted(Path(data).glob("more-*/*"))
        yield from (path.read_bytes() for path in paths if path.stat().st_size < 8000)


def text_table():
    rows = [{"a": 1, "b": {"c": [[1.5], [2]]}}, {"a": 2**63, "b": None}, {"x": [{"y": None}, {}]}]
    lines = [json.dumps(row).encode() for row in rows]
    yield from [b"\0" + b"\n".join(lines), b"\0" + b"\r\n\n".join([*lines, b'{"a": "x\\""}', b"{"])]
    yield b'\0{"a": "2020-01-01", "b": {"bytes": "x", "path": "y"}}\n{"a": "\\u00e9", "c": NaN}\n'
    yield b'\0{"a": [true], "b": ' + b"[" * 63 + b"]" * 63 + b"}"
    for request in (b"\1", b"\2", b"\3"):
        yield request + b'a,b\n1,"x\n2,""y"""\n\n,\n3\na,b\n"4" 5,\xff\n'
        yield request + b'Title\r\nsep=;\r\nb; A\r\n1; "2\r\n'
        yield request + b"1,2\n3\t4\n5|6,7,8\n"


def binary_table():
    large = [b"ab" * 2000, None, b"cd" * 900]
    columns = [
        pa.array([1, None, 3], "int8"),
        pa.array(["x", "yy", "x"]).dictionary_encode(),
        pa.array([[[1.5], [2]], None, []]),
        pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.uint16(), 2)),
        pa.array([["x"], [], [None]], pa.large_list(pa.large_string())),
        pa.array([{"c": True}, None, {"c": False}]),
        pa.array(large),
        pa.array([{"bytes": each, "path": "p"} for each in large]),
    ]
    views = [pa.array(["x", None, "y" * 20], pa.string_view())]
    views += [pa.array([[1], None, [2, 3]], pa.list_view(pa.int32()))]
    tables = [pa.table({"b": column}) for column in columns]
    tables.append(pa.table({"a": columns[0], "x": columns[1], "b": columns[2]}))
    plain = {"use_dictionary": False, "data_page_version": "2.0", "store_schema": False}
    for table in tables:
        for options in ({"row_group_size": 2}, plain | {"compression": "none"}):
            file = io.BytesIO()
            pq.write_table(table, file, write_statistics=False, **options)
            yield file.getvalue()
    for table in [*tables[:6], tables[-1], *(pa.table({"a": column}) for column in views)]:
        for begin, codec in [(pa.ipc.new_stream, None), (pa.ipc.new_file, "lz4")]:
            file = io.BytesIO()
            options = pa.ipc.IpcWriteOptions(compression=codec)
            with begin(file, table.schema, options=options) as writer:
                writer.write_table(table, 2)
            yield file.getvalue()


def schema():
    args = [
        {"name": "n", "type": "int", "required": True, "min_count": 1, "min": 0, "max": 9},
        {"name": "f", "type": "float", "default": [0.5, "inf"], "max_count": 2, "non_finite": True},
        {"name": "on", "type": "bool", "default": False, "per_sample": True, "doc": "é"},
        {"name": "mode", "type": "string", "choices": ["a", "B"], "default": "b", "path": False},
        {"name": "t", "type": "dtype", "choices": ["float", "uint8"], "default": "uint8"},
    ]
    inputs = [{"name": "x", "layouts": ["HWC"], "on_host": True}]
    inputs += [{"name": "y", "optional": True, "repeats": True}]
    base = {"name": "my.op", "doc": "Does.", "outputs": [{"name": "out"}]}
    for more in [{"inputs": inputs, "random": True}, {"reader": True}]:
        yield from (json.dumps(base | more | {"args": [each]}).encode() for each in args)
    yield json.dumps(base | {"args": args[:1], "output_for_each": "n"}).encode()
    yield from [b"rand-m9-mstd0.5-inc0-t3aw", b"augmix-m3-w2-d1-b1", b"3a-mstd1"]


def video_list():
    return [b"a.mp4 1 0.5 -1\n'b c.mp4' 2 3\r\n", b"a.mp4,7,-2,1e9\nb.mp4 0\n", b"a.jpg 1\n"]


def cell_text():
    return b"12|-0.5e3| +7 |007|1,234.5|N/A|True|-inf|18446744073709551615|.5".split(b"|")


def checkpoint():
    stored = {"format": "feedline.checkpoint", "version": 1, "epoch": 2, "step": 1, "offset": 16}
    stored |= {"seed": "-1", "shuffle_seed": "7", "graph": "9f", "data_set": "c0ffee"}
    for size in (0, 42, 2**61):
        yield json.dumps(stored | {"data_set_size": size}).encode()
    order = {"version": 2, "order": "9 indices", "rank": 1, "num_ranks": 2, "sampler": "eJw="}
    yield json.dumps(stored | order | {"data_set_size": 7}).encode()


def graph():
    args = {"mean": [0.5, -1e30], "dtype": "float", "mode": "MODE_A", "seed": 3, "device": "auto"}
    nodes = [
        {"name": "x", "op": "external_source", "args": {"ndim": 1, "layout": "W"}},
        {"name": 'é"', "op": "source", "args": {"paths": ["a", "b"], "random_shuffle": True}},
        {"name": "f", "op": "filter", "inputs": ["x", 'é":1'], "args": args},
        {"op": "filter", "inputs": ["f"], "per_sample": {"size": "x"}, "args": {"repeat_draws": 1}},
    ]
    stored = {"format": "feedline.graph", "version": 1, "options": {"batch_size": 2}}
    for count in range(1, 5):
        outputs = [{"name": "out", "value": nodes[min(count, 3) - 1]["name"]}]
        yield json.dumps(stored | {"nodes": nodes[:count], "outputs": outputs}).encode()


for target in (
    audio,
    binary_table,
    cell_text,
    checkpoint,
    coco,
    exif,
    file_list,
    graph,
    image,
    jpeg,
    json_,
    manifest,
    media,
    nal_units,
    npy,
    png,
    progressive,
    records,
    schema,
    shard,
    shard_counts,
    text_table,
    urls,
    video,
    video_list,
):
    corpus = FOLDER / "corpus" / target.__name__.rstrip("_")
    corpus.mkdir(parents=True, exist_ok=True)
    for i, seed in enumerate(target()):
        (corpus / f"seed{i}").write_bytes(seed)

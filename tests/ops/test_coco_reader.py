"""readers.coco against pycocotools, and on annotation files as people save them."""

import gzip
import json

import numpy as np
import pytest
from PIL import Image, ImageOps

import capi
import feedline as fl
from box_support import annotation, dali_apply, write_coco
from pipelines import in_child
from reader_support import build_reader, warnings_of
from references import assert_near, assert_same, refuses
from seeds import RNG

# pycocotools' own use of NumPy is deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

FLAGS = ["polygon_masks", "pixelwise_masks", "image_ids", "instance_masks"]
NAMES = "data boxes labels polygons vertices pixelwise_masks image_ids instance_masks"
EVERYTHING = dict.fromkeys([*FLAGS, "crowd_flags"], True)


def read(path, **args):
    """One epoch's outputs, and the warnings."""
    pipeline = build_reader("readers.coco", {"batch_size": 64}, annotations_file=path, **args)
    return pipeline.run(), warnings_of(pipeline)


def as_lists(outputs):
    return [[sample.tolist() for sample in output] for output in outputs]


@pytest.fixture
def small(tmp_path):
    objects = [
        annotation(7, 9, (0, 0, 4, 4)),
        annotation(7, 6, (5, 0, 2, 6), iscrowd=1),
        annotation(2, 4, (2, 2, 4.5, 3)),
    ]
    return write_coco(tmp_path, {7: (8, 6), 5: (3, 3), 2: (10, 5)}, objects)


def assert_as_pycocotools(path, root):
    reference = pytest.importorskip("pycocotools.coco").COCO(path)
    has_keypoints = any("keypoints" in each for each in reference.anns.values())
    outputs, _ = read(path, file_root=root, keypoints=has_keypoints, size_threshold=0, **EVERYTHING)
    labels = {number: place + 1 for place, number in enumerate(reference.cats)}
    assert len(outputs[0]) == len(reference.imgs)
    for i, image_id in enumerate(sorted(reference.imgs)):
        got = dict(zip(NAMES.split(), (output[i] for output in outputs), strict=False))
        image, objects = reference.imgs[image_id], reference.imgToAnns[image_id]
        size = (image["height"], image["width"])
        masks = np.uint8([reference.annToMask(each) for each in objects]).reshape(-1, *size)
        own = np.int32([labels[each["category_id"]] for each in objects])
        polygons = [
            (k, np.float32(polygon).reshape(-1, 2))
            for k, each in enumerate(objects)
            if isinstance(each["segmentation"], list)
            for polygon in each["segmentation"]
        ]
        assert got["data"].tobytes() == (root / image["file_name"]).read_bytes()
        assert_same([got["boxes"]], [np.float32([o["bbox"] for o in objects]).reshape(-1, 4)])
        assert_same([got["labels"], got["image_ids"]], [own, np.int32([image_id])])
        assert_same([got["instance_masks"]], [masks])
        by_pixel = (masks * own[:, None, None]).max(0, initial=0)
        assert_same([got["pixelwise_masks"]], [by_pixel[..., None]])
        assert got["polygons"][:, 0].tolist() == [k for k, _ in polygons]
        found = [got["vertices"][first:end] for _, first, end in got["polygons"]]
        assert_same(found, [vertices for _, vertices in polygons])
        assert outputs[-1][i].tolist() == [bool(each["iscrowd"]) for each in objects]
        if has_keypoints:
            points = outputs[-2][i].reshape(len(objects), 17 * 3)
            assert points.tolist() == [each["keypoints"] for each in objects]


def test_everything_is_as_in_pycocotools(tmp_path):
    encode = pytest.importorskip("pycocotools.mask").encode
    sizes = {30: (61, 47), 4: (1, 1), 11: (200, 3), 12: (2, 150), 8: (333, 250), 9: (7, 7)}
    objects = []
    for image_id, (width, height) in list(sizes.items())[:-1]:
        for k in range(60):
            # Tenths lie on the steps of the grid on which polygons are filled.
            shape = (k % 3 + 1, RNG.integers(3, 9), 2)
            vertices = RNG.uniform(-0.3, 1.3, shape) * (width + 2, height + 2)
            vertices[:, 1] = vertices[:, k % 2]  # Some edges have no length.
            mask = vertices.round(k % 4).reshape(shape[0], -1).tolist()
            if k % 10 == 0:
                pixels = np.cumsum(RNG.random(width * height) < 0.3 ** (k / 10 + 1)) % 2 == k % 3
                packed = encode(np.uint8(pixels).reshape((height, width), order="F"))
                ends = np.flatnonzero(np.diff(pixels, prepend=False, append=not pixels[-1]))
                runs = np.diff(ends, prepend=0).tolist()
                counts = runs if k % 20 else packed["counts"].decode()
                mask = {"size": [height, width], "counts": counts}
            box = RNG.uniform(0, width, 4).round(2).tolist()
            more = {"segmentation": mask, "iscrowd": int(k % 10 == 0)}
            objects.append(annotation(image_id, (9, 4, 6)[k % 3], box, **more))
    path, _ = write_coco(tmp_path, sizes, [objects[k] for k in RNG.permutation(len(objects))])
    assert_as_pycocotools(path, tmp_path)


@pytest.mark.parametrize("name", ["instances_val2017", "person_keypoints_train2017"])
def test_real_annotations_are_as_in_pycocotools(data_folder, name):
    assert_as_pycocotools(data_folder / f"coco/{name}.json", data_folder / "coco/images")


def test_real_crowds_are_as_in_pycocotools(data_folder, tmp_path):
    path = data_folder / "coco/instances_val2017_crowds.json"
    for image in json.loads(path.read_text())["images"]:
        Image.new("L", (image["width"], image["height"])).save(tmp_path / image["file_name"])
    assert_as_pycocotools(path, tmp_path)


@pytest.mark.parametrize(
    "args",
    [
        {"image_ids": True, "include_iscrowd": False},
        {"ratio": True, "ltrb": True, "polygon_masks": True, "skip_empty": True},
        {"pixelwise_masks": True, "avoid_class_remapping": True, "skip_empty": True},
        {"images": ["7.png", "2.png", "7.png"], "size_threshold": 3.0},
    ],
)
def test_the_outputs_are_those_of_dali(small, args):
    got, _ = read(small[0], **args)
    where = {"annotations_file": str(small[0]), "file_root": str(small[0].parent)}
    expected = dali_apply("readers.coco", batch_size=len(got[0]), **where, **args)
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.dtype == theirs[0].dtype
        assert_near(ours, theirs, 1e-6)


def test_arguments_choose_the_samples_and_their_form(small):
    (_, boxes, labels, ids), warnings = read(small[0], image_ids=True)
    assert as_lists([ids, labels]) == [[[2], [5], [7]], [[2], [], [1, 3]]]
    assert (boxes[1].shape, warnings) == ((0, 4), [])
    args = {"ltrb": True, "ratio": True, "avoid_class_remapping": True, "include_iscrowd": False}
    (_, boxes, labels), warnings = read(small[0], skip_empty=True, **args)
    assert_near(boxes, [[[0.2, 0.4, 0.65, 1]], [[0, 0, 0.5, 4 / 6]]], 1e-6)
    assert (as_lists([labels]), warnings) == ([[[4], [9]]], [])
    (_, _, labels), warnings = read(small[0], images=["7.png", "2.png", "7.png"], size_threshold=3)
    assert (as_lists([labels]), warnings) == ([[[1], [2], [1]]], [])


def test_keypoints_are_padded_and_unlabelled_ones_are_zeros(tmp_path):
    listed = [[1, 2, 2, 3, 4, 0], [4, 1, 1], None]
    objects = [annotation(1, 9, (0, 0, 4, 4), keypoints=points) for points in listed]
    path, _ = write_coco(tmp_path, {1: (8, 4)}, objects)
    (*_, keypoints), _ = read(path, keypoints=True, ratio=True)
    none = [0, 0, 0]
    assert keypoints[0].tolist() == [[[0.125, 0.5, 2], none], [[0.5, 0.25, 1], none], [none, none]]


def test_it_shuffles_shards_and_resumes_like_other_readers(tmp_path):
    objects = [annotation(i, 9, (i, 0, 1, 1)) for i in range(12)]
    path, _ = write_coco(tmp_path, dict.fromkeys(range(12), (2, 2)), objects)
    files = [tmp_path / f"{i}.png" for i in range(12)]
    order = {"random_shuffle": True, "num_shards": 2, "shard_id": 1}
    expected = build_reader("readers.file", files=files, **order)
    pipeline = build_reader("readers.coco", annotations_file=path, image_ids=True, **order)
    for _ in range(4):
        _, boxes, _, ids = pipeline.run()
        assert_same(ids, expected.run()[1])
        assert [box[0, 0] for box in boxes] == [number[0] for number in ids]
        checkpoint = pipeline.checkpoint()
        pipeline = build_reader("readers.coco", annotations_file=path, image_ids=True, **order)
        capi.native.fdl_pipeline_restore(pipeline.handle, checkpoint)


def changed(content, section, **changes):
    """With a function applied to those members of each entry. One that gives `...` removes it."""
    entries = [
        entry | {key: change(entry[key]) for key, change in changes.items()}
        for entry in content[section]
    ]
    return content | {section: [{k: v for k, v in e.items() if v is not ...} for e in entries]}


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return [backwards(item) for item in value] if isinstance(value, list) else value


def absent(_):
    return ...


SAME_MEANING = {
    "text ids": lambda c: changed(c, "annotations", image_id=str, category_id=str, iscrowd=str),
    "float ids": lambda c: changed(c, "images", id=float, width=float, height=str),
    "named categories": lambda c: changed(
        changed(c, "categories", id=lambda n: f"c{n}"), "annotations", category_id=lambda n: f"c{n}"
    ),
    "numbers as text": lambda c: changed(c, "annotations", bbox=lambda box: [*map(str, box)]),
    "no area or id": lambda c: changed(c, "annotations", area=absent, id=absent),
    "iscrowd only if true": lambda c: changed(c, "annotations", iscrowd=lambda n: n == 1 or ...),
    "no sizes": lambda c: changed(c, "images", width=absent, height=lambda _: None),
    "backslashes": lambda c: changed(c, "images", file_name=lambda name: f".\\{name}"),
    "bare polygons": lambda c: changed(c, "annotations", segmentation=lambda each: each[0]),
    "members backwards": backwards,
    "other members": lambda c: {"info": {"images": [[{"id": None}]], "annotations": 3}} | c,
}


@pytest.mark.parametrize("name", SAME_MEANING)
def test_other_spellings_give_the_same(small, name):
    path, content = small
    expected, _ = read(path, **EVERYTHING)
    text = json.dumps(SAME_MEANING[name](content), indent="\t").replace("\n", "\r\n")
    path.write_bytes(text.encode("utf-8-sig"))
    got, warnings = read(path, **EVERYTHING)
    assert (as_lists(got), warnings) == (as_lists(expected), [])


def test_ids_of_any_size_and_spelling(tmp_path):
    for ids, flag in [([2**40, 3], True), (["12e4", "b", 2**70, 120000], False)]:
        objects = [annotation(each, 9, (k, 0, 1, 1)) for k, each in enumerate(ids)]
        path, _ = write_coco(tmp_path, dict.fromkeys(ids, (4, 4)), objects)
        outputs, _ = read(path, image_ids=flag)
        names = [str(tmp_path / f"{ids[int(boxes.item(0))]}.png") for boxes in outputs[1]]
        assert (outputs[0].origins, len(names)) == (names, len(ids))
        if flag:
            assert_same(outputs[3], np.int64([[3], [2**40]]))
    with refuses("the image id .* is no int64"):
        read(path, image_ids=True)


def test_what_is_dropped_or_assumed_is_counted(tmp_path):
    runs = {"size": [4, 4], "counts": [3, 13]}
    objects = [
        annotation(1, 9, (0, 0, 2, 2), segmentation=None),
        annotation(8, 9, (0, 0, 2, 2)),
        annotation(9, 9, (0, 0, 2, 2)),
        annotation(1, 9, (1, 1, 0, 2)),
        annotation(1, 9, (0, 0, 2, 2)) | {"bbox": []},
        annotation(1, 77, (0, 0, 2, 2), segmentation=runs),
        annotation(1, 4, (3, 3, 9, 9), segmentation=[[0, 0, 1, 1]]),
    ]
    path, _ = write_coco(tmp_path, {1: (4, 4)}, objects)
    (_, boxes, labels, *_), warnings = read(path, **EVERYTHING)
    assert (labels[0].tolist(), boxes[0][2].tolist()) == ([1, 4, 2], [3, 3, 9, 9])
    expected = [
        '1 id that "categories" lacks, such as 77',
        '2 annotations, such as annotations[1], left out for an "image_id"',
        '1 annotation, such as annotations[4], left out for having no "bbox"',
        "1 annotation, such as annotations[3], left out for a width or height under 0.1",
        "2 annotations, such as annotations[0], given an empty mask",
        "1 annotation, such as annotations[5], given no polygons",
        "left out 1 polygon",
    ]
    for part, warning in zip(expected, warnings, strict=True):
        assert part in warning
    assert len(read(path, size_threshold=0.1)[1]) == 3


def with_first(section, **members):
    return lambda c: json.dumps(c | {section: [c[section][0] | members, *c[section][1:]]}).encode()


REFUSALS = {
    "not valid JSON: .*line 1, column 51": lambda c: json.dumps(c).encode()[:50],
    "not valid JSON: .*empty input": lambda c: b"",
    "not valid JSON: .*invalid literal": with_first("annotations", area=float("nan")),
    "UTF-16": lambda c: json.dumps(c).encode("utf-16"),
    "compressed": lambda c: gzip.compress(json.dumps(c).encode()),
    "it is a list, as a file of results is": lambda c: json.dumps(c["annotations"]).encode(),
    'it lists no "images"': lambda c: b'{"shapes": []}',
    r"images is an object, expected a list": lambda c: b'{"images": {"1": {}}}',
    r'images\[0\] has no "file_name"': with_first("images", file_name=None),
    r"images\[0\] and images\[1\] .* same id, 5": with_first("images", id=5),
    "'cat' and 'dog' have the same id, 4": with_first("categories", id=4),
    r"annotations\[0\].image_id is 7.5": with_first("annotations", image_id=7.5),
    r"annotations\[0\].bbox has 3 numbers": with_first("annotations", bbox=[1, 2, 3]),
    r'annotations\[0\].bbox\[1\] is "2,5"': with_first("annotations", bbox=[1, "2,5", 3, 4]),
    r"bbox is .1 2 3 4., expected a list": with_first("annotations", bbox="1 2 3 4"),
    r"segmentation\[0\]\[0\] is a list": with_first("annotations", segmentation=[[[1, 2]]]),
    r'annotations\[0\] has no "category_id"': with_first("annotations", category_id=None),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_file_that_cannot_be_understood_is_refused_with_the_cause(small, message):
    path, content = small
    path.write_bytes(REFUSALS[message](content))
    with refuses(f"instances.json': .*{message}"):
        read(path, **EVERYTHING)


def test_wrong_arguments_are_refused(small, tmp_path):
    with refuses("nothing.json.*No such file"):
        read(tmp_path / "nothing.json")
    with refuses("cannot open the folder '.*val2017'"):
        read(small[0], file_root=tmp_path / "val2017")
    with refuses("'images' has '3.png', which is no image's"):
        read(small[0], images=["3.png"])
    with refuses('no annotation has "keypoints"'):
        read(small[0], keypoints=True)
    with refuses("preprocessed_annotations.*loads in seconds"):
        read(small[0], preprocessed_annotations="folder")


def test_preprocessed_annotations_keep_what_was_applied_to_them(small, tmp_path):
    def outputs_of(**args):
        with fl.Pipeline(batch_size=8, num_threads=1) as pipeline:
            pipeline.set_outputs(*fl.fn.readers.coco(file_root=tmp_path, image_ids=True, **args))
        return [[np.asarray(sample).tolist() for sample in batch] for batch in pipeline.run()]

    applied, saved = {"ltrb": True, "ratio": True, "skip_empty": True}, tmp_path / "saved"
    expected = as_lists(read(small[0], image_ids=True, **applied)[0])
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": saved}
    assert outputs_of(annotations_file=small[0], **applied, **saving) == expected
    small[0].unlink()
    assert outputs_of(preprocessed_annotations=saved) == expected
    assert outputs_of(meta_files_path=saved) == expected
    with refuses("'ltrb' was applied when"):
        outputs_of(preprocessed_annotations=saved, ltrb=False)
    with refuses("DALI's do not load"):
        outputs_of(preprocessed_annotations=tmp_path)
    with refuses("need each other"):
        outputs_of(annotations_file=small[0], save_preprocessed_annotations=True)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ({"size": [8, 6], "counts": [48]}, "a mask has a height of 8 and a width of 6, but its"),
        ({"size": [6, 8], "counts": [40, 9]}, "add up to 49 pixels, but its image has 48"),
        ({"size": [6, 8], "counts": "0n"}, "damaged at letter 1"),
        ("resized", "for an image of 8 x 6 pixels, but the file has 16 x 12"),
        ("missing", "No such file"),
    ],
)
def test_a_bad_sample_is_named_and_can_be_skipped(small, mask, message):
    path, content = small
    if mask == "missing":
        (path.parent / "7.png").unlink()
    elif mask == "resized":
        Image.new("L", (16, 12)).save(path.parent / "7.png")
        (_, boxes, _), (warning,) = read(path, ratio=True)
        assert (boxes[2][0, 2], message in warning) == (0.5, True)
    else:
        path.write_bytes(with_first("annotations", segmentation=mask)(content))
    with refuses(rf"sample 2 \(.*7.png\): .*{message}"):
        read(path, **EVERYTHING)
    args = {"annotations_file": path, "pixelwise_masks": True, "image_ids": True}
    pipeline = build_reader("readers.coco", {"on_error": "skip"}, **args)
    assert as_lists(pipeline.run()[-1:]) == [[[2], [5]]]


@pytest.mark.parametrize("code", range(2, 9))
@pytest.mark.parametrize("annotated", ["stored", "upright"])
@pytest.mark.parametrize("adjusts", [True, False])
def test_annotations_stay_on_their_objects_under_exif(tmp_path, code, annotated, adjusts):
    stored = np.zeros((6, 10), "uint8")
    stored[1:3, 2:7], stored[1, 2] = 100, 200
    exif = Image.Exif()
    exif[0x0112] = code
    Image.fromarray(stored).save(file := tmp_path / "turned.png", exif=exif)

    def targets(pixels):
        ys, xs = np.nonzero(pixels)
        (y, x), (left, top) = np.argwhere(pixels == 200)[0].tolist(), (int(xs[0]), int(ys[0]))
        return [left, top, int(xs[-1]) + 1 - left, int(ys[-1]) + 1 - top], [x + 0.5, y + 0.5, 2]

    seen = (
        stored if annotated == "stored" else np.asarray(ImageOps.exif_transpose(Image.open(file)))
    )
    box, point = targets(seen)
    path, _ = write_coco(tmp_path, {1: seen.shape[::-1]}, [annotation(1, 9, box, keypoints=point)])
    file.replace(tmp_path / "1.png")
    # Only where the sides are swapped does the size tell how the image was annotated.
    args = {"annotated_orientation": "auto" if code > 4 else annotated, "keypoints": True}
    outputs, warnings = read(path, adjust_orientation=adjusts, **args, **EVERYTHING)
    data, boxes, _, _, vertices, by_pixel, _, masks, keypoints, _ = outputs
    image = capi.apply("decoders.image", data, adjust_orientation=adjusts)[0][..., 0]
    box, point = targets(image)
    assert (boxes[0].tolist(), keypoints[0].tolist(), warnings) == ([box], [[point]], [])
    assert [*vertices[0].min(0), *np.ptp(vertices[0], axis=0)] == box
    assert (masks[0][0] == (image > 0)).all()
    assert (by_pixel[0][..., 0] == (image > 0)).all()
    assert ["EXIF" in text for text in read(path)[1]] == [True] * (code <= 4)


def test_ctrl_c_ends_the_loading_and_its_thread(tmp_path):
    with (path := tmp_path / "long.json").open("w") as file:
        file.writelines(['{"info": [', *["1.5," * 1_000_000] * 12, "0]}"])
    code = """
        def bytes_read():
            return int(open("/proc/self/io").read().split()[1])

        def is_open():
            links = (os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd"))
            return os.path.realpath(sys.argv[1]) in links

        def interrupt():
            while not is_open():
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        before = bytes_read()
        threading.Thread(target=interrupt).start()
        try:
            fn.readers.coco(annotations_file=sys.argv[1], batch_size=1)
        except KeyboardInterrupt:
            while is_open():
                time.sleep(0.001)
            print(bytes_read() - before < os.path.getsize(sys.argv[1]))
    """
    assert in_child(code, path) == ["True"]


def test_class_names_are_text_under_any_locale(tmp_path, monkeypatch):
    path, _ = write_coco(tmp_path, {1: (4, 4)}, [annotation(1, 9, (0, 0, 2, 2))], [(9, "café")])
    (tmp_path / "classes/café").mkdir(parents=True)
    (tmp_path / "classes/café/1.png").touch()
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    code = """
    def names_of(reader, **args):
        return fl.pipeline_def(lambda: reader(**args))(batch_size=1).class_names

    names = names_of(fn.readers.coco, annotations_file=sys.argv[1])
    fn.boxes.draw([np.zeros((9, 9, 3), np.uint8)], [np.ones((1, 4), "f")], [[1]], class_names=names)
    print(sys.getfilesystemencoding(), ascii(names[1]))
    print(names_of(fn.readers.file, file_root=sys.argv[2]) == os.listdir(sys.argv[2]))
    """
    assert in_child(code, path, tmp_path / "classes") == ["ascii", ascii("café"), "True"]

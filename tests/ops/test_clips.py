"""Operators on clips: shared draws, arguments per frame, choosing frames, and contact sheets."""

import numpy as np
import pytest
from PIL import Image

import capi
import feedline as fl
from capi import Samples
from examples import all_examples
from feedline import fn
from references import assert_same, noise, refuses

# Every operator whose first input is images, with its first example.
IMAGE_OPERATORS = {
    op: examples[0]
    for op, examples in all_examples().items()
    if any("HWC" in spec["layouts"] for spec in capi.schemas()[op]["inputs"][:1])
    and not examples[0].whole_batch
    and len(examples[0].inputs) == 1
    and op != "dump_image"  # A file holds one image.
}


@pytest.mark.parametrize("op", IMAGE_OPERATORS)
def test_each_frame_gets_what_an_image_in_its_place_gets(op, apply):
    example = IMAGE_OPERATORS[op]
    layout = getattr(example.inputs[0], "layout", "") or "HWC"[: example.inputs[0][0].ndim]
    first = [np.asarray(image) for image in example.inputs[0]]
    frames = [first, [image[::-1].copy() for image in first]]

    def run(samples, layout):
        outputs = apply(op, samples, layout=layout, options={"seed": 5}, **example.args)
        return outputs if isinstance(outputs, Samples) else outputs[0]

    if layout.startswith("F"):
        layout, frames = layout[1:], [[clip[0] for clip in each] for each in frames]
    clips = run([np.stack(pair) for pair in zip(*frames, strict=True)], f"F{layout}")
    for number, images in enumerate(frames):
        assert_same([clip[number] for clip in clips], run(images, layout))


CLIPS = [noise(3, 9, 12, 3), noise(0, 4, 4, 3), noise(2, 20, 7, 3)]


@pytest.mark.parametrize(
    ("op", "name", "values", "args"),
    [
        ("rotate", "angle", [10, -50, 90], {"keep_size": True}),
        ("brightness", "brightness", [0.5, 1, 1.7], {}),
        ("color_twist", "hue", [0, 40, 200], {"contrast": 1.2}),
        ("gaussian_blur", "sigma", [0.5, 2, 1], {}),
        ("warp_affine", "matrix", [[1, 0.2, k, 0, 1, -k] for k in range(3)], {}),
    ],
)
def test_an_argument_per_frame(op, name, values, args, apply):
    values = np.array(values, "float32")
    marked = apply("per_frame", [values[: len(clip)] for clip in CLIPS])
    got = apply(op, CLIPS, layout="FHWC", **{name: marked}, **args)
    assert got.layout == "FHWC"
    assert len(got[1]) == 0
    for i in (0, 2):
        each = Samples(values[: len(CLIPS[i])])
        assert_same(got[i], apply(op, list(CLIPS[i]), **{name: each}, **args))


def test_matrices_per_frame_move_each_frame():
    @fl.pipeline_def(batch_size=1, num_threads=1)
    def moving():
        steps = fn.per_frame(fl.types.Constant(np.array([[0, 0], [1, 0], [2, 0]], "float32")))
        clip = fl.types.Constant(CLIPS[0], layout="FHWC")
        return fn.warp_affine(clip, matrix=fn.transforms.translation(offset=steps))

    [[got]] = [batch.as_array() for batch in moving().run()]
    assert_same([got[k, :, :9] for k in range(3)], [CLIPS[0][k, :, k : k + 9] for k in range(3)])


def test_mistakes_with_arguments_per_frame():
    def run(op, inputs=CLIPS[:1], layout="FHWC", **args):
        args = {name: Samples([np.array(value, "f4")], "F") for name, value in args.items()}
        capi.apply(op, Samples(inputs, layout), **args)

    with refuses("'angle' has values for 2 frames, expected 3"):
        run("rotate", angle=[1, 2])
    with refuses("frames would have the shapes.*keep_size"):
        run("rotate", angle=[0, 45, 90])
    with refuses("sample 0: frame 1: argument 'sigma' is -1"):
        run("gaussian_blur", sigma=[1, -1, 1])
    with refuses("treats all frames alike"):
        run("resize", resize_x=[4, 4, 4])
    with refuses("layout does not start with F"):
        run("brightness", [CLIPS[0][0]], "HWC", brightness=[1] * 9)


def test_choosing_frames(apply):
    clips, orders = [CLIPS[0], CLIPS[2]], [[2, 2, 0, 1], [1]]
    got = apply("sequence_rearrange", clips, layout="FHWC", new_order=Samples(orders))
    assert_same(got, [clip[order] for clip, order in zip(clips, orders, strict=True)])
    second, first = apply("element_extract", clips, layout="FHWC", element_map=[1, 0])
    assert (got.layout, first.layout) == ("FHWC", "HWC")
    assert_same([*first, *second], [clip[k] for k in (0, 1) for clip in clips])
    with refuses("sample 1.*'element_map' holds 2, but the sequence has 2 frames"):
        apply("element_extract", clips, element_map=2)


@pytest.mark.parametrize("layout", ["FHWC", "FCHW", "CFHW"])
def test_a_contact_sheet_shows_a_clip_as_a_strip(layout, tmp_path):
    clips = [noise(5, 6, 7, 3), noise(2, 6, 7, 3)]
    axes = ["FHWC".index(axis) for axis in layout]
    batch = capi.wrap(Samples([clip.transpose(axes).copy() for clip in clips], layout))
    batch.save(tmp_path / "sheet.png", columns=3)
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    tiles = sheet[4:, 4:].reshape(2, 10, 3, 11, 3).swapaxes(1, 2)[:, :, :6, :7]
    assert_same([tiles[0], tiles[1, :2]], [clips[0][::2], clips[1]])
    assert not tiles[1, 2].any()

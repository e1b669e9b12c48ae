"""PyTorch's tensors in conditionals, and its iterators over soft labels and boxes."""

import numpy as np
import pytest
import torch

import feedline as fl
from feedline import fn
from feedline.plugin import pytorch

NUMBERS = np.int32([-1, 0, 1, 2])


def set_item(table):
    table[0][1] = 1


def add(table):
    table += 1


WRITES = [
    set_item,
    add,
    lambda table: table[1].fill_(1),
    lambda table: torch.nn.init.ones_(table),
    lambda table: torch.add(table, 1, out=table),
]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("dtype", [torch.int32, torch.bfloat16])
def test_a_branch_may_write_only_to_its_own_tensors(write, dtype):
    def outside(x):
        view = torch.zeros(4, dtype=dtype).reshape(2, 2)
        if x > 0:
            write(view)
        return x + int(view.any())

    def inside(x):
        if x > 0:
            write(view := torch.zeros(4, dtype=dtype).reshape(2, 2))
            x = x + int(view.any())
        return x

    with pytest.raises(fl.Error, match="a Tensor is changed in place"):
        fl.with_conditionals(outside)(fl.as_batch(NUMBERS))
    assert fl.with_conditionals(inside)(fl.as_batch(NUMBERS)).as_array().tolist() == [-1, 0, 2, 3]


def test_a_branch_may_read_a_tensor():
    @fl.with_conditionals
    def scaled(x):
        factor = torch.tensor([3], dtype=torch.int32)
        if x > 0:
            x = x * int(factor.sort().values.clone().add_(1))
        return x

    assert scaled(fl.as_batch(NUMBERS)).as_array().tolist() == [-1, 0, 4, 8]


def test_an_iterator_gives_soft_labels_and_the_boxes_that_are_left():
    boxes = [np.float32([[1, 1, 3, 3]] * k + [[9, 9, 12, 12]]) for k in range(4)]

    @fl.pipeline_def(batch_size=4)
    def training():
        labels = fn.external_source(lambda: NUMBERS + 1)
        images = fn.external_source(lambda: np.zeros((4, 4, 4, 3), np.uint8), layout="HWC")
        kept = fn.boxes.sanitize(fn.external_source(lambda: boxes), shape=images.shape())
        return fn.mix(images, labels, num_classes=5)[1], kept

    tags = [pytorch.RaggedIterator.DENSE_TAG, pytorch.RaggedIterator.SPARSE_LIST_TAG]
    (step,) = next(pytorch.RaggedIterator(training(), ["labels", "boxes"], output_types=tags))
    loss = torch.nn.functional.cross_entropy(torch.zeros(4, 5), step["labels"])
    assert float(loss) == pytest.approx(np.log(5))
    assert [each.tolist() for each in step["boxes"]] == [[[1, 1, 3, 3]] * k for k in range(4)]

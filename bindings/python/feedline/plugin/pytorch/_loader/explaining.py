"""The text of `DataLoader.explain`."""

from typing import Any

from torch.utils.data import IterableDataset, default_collate, default_convert

from feedline.plugin.pytorch._loader.data.deferring import Scope, deferring
from feedline.plugin.pytorch._loader.data.packets import Packer, Packet
from feedline.plugin.pytorch._loader.data.plans import Plan, plan_for
from feedline.plugin.pytorch._loader.run.devices import Placement
from feedline.plugin.pytorch._loader.run.notices import NOT_DEFERRED
from feedline.plugin.pytorch._loader.seeding import own_draws
from feedline.plugin.pytorch._loader.translate.program import Program
from feedline.plugin.pytorch._loader.translate.rules import title_of

_Line = tuple[str, str]


def _lines_of(program: Program, device: str) -> list[_Line]:
    lines = [("decoding", device)]
    for step in program.steps:
        lines.append((step.title, (step.place or device) + (f": {step.why}" if step.why else "")))
    return lines


def _programs_of_first_sample(dataset: Any) -> tuple[list[Program], list[str]]:
    """The programs that the first sample defers to, and the reasons for what it cannot defer.

    Only a sample tells whether a data set defers its images.
    """
    with own_draws(0), deferring(Scope()):
        sample = next(iter(dataset)) if isinstance(dataset, IterableDataset) else dataset[0]
        packed = Packer(list)([sample])
    feeds = packed.feeds if isinstance(packed, Packet) else []
    return [feed.program for feed in feeds], packed.refusals


def _lines_of_plan(plan: Plan, device: str, workers: str) -> tuple[list[_Line], bool]:
    """The lines that explain the plan, and whether a graph has a part in it."""
    if plan.rows is not None:
        return [("reading", "Feedline's threads"), *_lines_of(plan.rows.program, device)], True
    programs, refusals = (
        ([], [plan.refusal]) if plan.refusal else _programs_of_first_sample(plan.dataset)
    )
    lines = [("__getitem__", workers)]
    lines += [line for program in programs for line in _lines_of(program, device)]
    refusals = refusals or ([] if programs else [NOT_DEFERRED])
    lines += [("decoding and transforms", f"{workers}: {why}") for why in refusals]
    return lines, bool(programs)


def explain(loader: Any) -> str:
    placement = Placement(loader.device, loader.pin_memory)
    plan = plan_for(loader.dataset, is_batched=loader.batch_sampler is not None)
    workers = "PyTorch's workers" if loader.num_workers else "this process"
    lines, has_graph = _lines_of_plan(plan, placement.graph_device, workers)
    if loader.collate_fn not in (default_collate, default_convert):
        where = "this process" if has_graph else workers
        lines.append((title_of(loader.collate_fn), f"your code, in {where}"))
    if placement.moves_all:
        lines.append(("delivery", f"all tensors on {placement.device}"))
    elif has_graph and placement.gpu is not None:
        lines.append(("delivery", f"images on {placement.device}, the rest on the CPU"))
    else:
        lines.append(
            ("delivery", "on the CPU" + (f", as {placement.caveat}" if placement.caveat else ""))
        )
    width = max(len(title) for title, _ in lines)
    return "\n".join([type(loader.dataset).__name__, *(f"  {a:{width}}  {b}" for a, b in lines)])

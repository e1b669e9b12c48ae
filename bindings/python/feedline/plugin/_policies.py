"""What becomes of an epoch's last batch, and how a pipeline is made to follow that."""

from enum import Enum

from feedline._abi.errors import WrongTypeError
from feedline.pipeline import Pipeline


class LastBatchPolicy(Enum):
    """An epoch's short last batch is filled with its last sample, dropped, or left short."""

    __module__ = "feedline.plugin.base_iterator"

    FILL = 0
    DROP = 1
    PARTIAL = 2


FILL, DROP, PARTIAL = LastBatchPolicy
_POLICIES = {"pad": FILL, "drop": DROP, "partial": PARTIAL}


def policy_of(pipeline: Pipeline, policy: object, fill: bool | None) -> LastBatchPolicy:
    if fill is not None:
        return FILL if fill else PARTIAL
    if policy is None:
        return _POLICIES[pipeline._options.get("last_batch", "pad").lower()]
    if not isinstance(policy, LastBatchPolicy):
        raise WrongTypeError(f"'last_batch_policy' is {policy!r}, expected a LastBatchPolicy")
    return policy


def impose(policy: LastBatchPolicy, pipeline: Pipeline) -> None:
    """Gives a pipeline with a reader the `last_batch` that the policy needs."""
    readers = pipeline._readers()
    if not readers:
        return
    sharded = any(args.get("num_shards", 1) > 1 for args in readers.values())
    current = pipeline._last_batch_in_effect()
    if policy is DROP:
        wanted = "drop"
    else:
        # PARTIAL cuts padding off again. With it, a shard's empty batch keeps its samples' shape.
        wanted = "pad" if policy is FILL or sharded or current == "pad" else "partial"
    if wanted != current:
        pipeline._set_last_batch(wanted)

"""Makes the state in a Lightning checkpoint say what Lightning will expect when it resumes.

It may end an epoch early, as under `limit_train_batches`, and takes a batch ahead from a loader
without a length. It tells the loader neither, so we ask the loop that is calling `state_dict`.
"""

import sys
import traceback
from typing import Any


def _saving_loop() -> Any:
    for frame, _ in traceback.walk_stack(sys._getframe()):
        is_saving = frame.f_code.co_name == "on_save_checkpoint"
        if is_saving and frame.f_globals.get("__name__", "").endswith(".loops.fit_loop"):
            return frame.f_locals.get("self")
    return None


def as_lightning_expects(state: dict[str, Any]) -> dict[str, Any]:
    """Unchanged unless Lightning is saving a checkpoint."""
    loop: Any = _saving_loop() if "order" in state else None
    try:
        is_over, trained = loop.trainer.is_last_batch, loop.batch_idx + 1
    except AttributeError:
        return state
    if is_over:
        return state | {"order": state["order"] | {"is_finished": True}}
    return state | {"_num_yielded": min(state["_num_yielded"], trained)}

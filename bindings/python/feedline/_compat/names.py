"""DALI's small types, which programs pass around and which change nothing here."""

from enum import Enum, StrEnum


class StreamPolicy(StrEnum):
    """A tuning hint. Each step that is under way has one stream, whichever is chosen."""

    __module__ = "feedline.pipeline"

    SINGLE = "single"
    PER_BACKEND = "per_backend"
    PER_OPERATOR = "per_operator"
    UNSPECIFIED = "unspecified"


class OperatorConcurrency(StrEnum):
    """A tuning hint. Steps run side by side, and their operators in turn, whichever is chosen."""

    __module__ = "feedline.pipeline"

    NONE = "none"
    BACKEND = "backend"
    FULL = "full"
    UNSPECIFIED = "unspecified"


class PipelineAPIType(Enum):
    """The ways to run a pipeline, which DALI keeps apart. Here they may be mixed."""

    __module__ = "feedline.types"

    BASIC = 0
    ITERATOR = 1
    SCHEDULED = 2


class CUDAStream:
    """A cudaStream_t."""

    def __init__(self, ptr: int = 0) -> None:
        self.ptr = ptr

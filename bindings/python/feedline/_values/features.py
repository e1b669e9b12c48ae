"""Lets a reader take its features as a dictionary, and give its outputs as one."""

import functools
from collections.abc import Callable, Mapping
from typing import Any


def by_feature_name(reader: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(reader)
    def function(*inputs: Any, **args: Any) -> Any:
        features = args.get("features")
        if not isinstance(features, Mapping):
            return reader(*inputs, **args)
        args["features"] = [f"{name}:{feature}" for name, feature in features.items()]
        outputs = reader(*inputs, **args)
        return dict(zip(features, [outputs] if len(features) == 1 else outputs, strict=True))

    return function

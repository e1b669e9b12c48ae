"""Element-wise arithmetic: the functions of `fn.math`, where DALI has them."""

from feedline.fn.math import *  # noqa: F403

"""DALI's other name for `backend`."""

from feedline.backend import *  # noqa: F403

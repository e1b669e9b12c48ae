"""Refuses DALI's Numba operator by name."""

raise ImportError(
    "DALI's Numba operator is left out; give the compiled function to fn.python_function",
    name=__name__,
)

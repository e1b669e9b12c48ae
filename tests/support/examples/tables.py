"""The example of readers.table. Its table is handed over, which needs no module."""

from examples import Example
from feedline._arrays.tables import hand_over

TABLE = hand_over({"name": ["cat", "", "a longer name"], "score": [0.5, 2, -1]})

EXAMPLES = {"readers.table": Example([], {"table": str(TABLE), "columns": ["name", "score"]})}

"""Reads a CSV file with the installed packages, and prints its sum."""

import sys

from feedline import fn

print(fn.readers.table(paths=sys.argv[1], columns="n", batch_size=2).as_array().sum())

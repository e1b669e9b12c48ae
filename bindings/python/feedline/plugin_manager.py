"""`load_plugin` under DALI's names. It takes Feedline's plug-ins, and not DALI's."""

from pathlib import Path

from feedline._abi.errors import NotFoundError
from feedline._abi.files import FilePath
from feedline.operators import load_plugin

__all__ = ["load_directory", "load_library"]


def load_library(library_path: FilePath, global_symbols: bool = False) -> None:
    """`global_symbols` is not needed, as a plug-in is handed all that it may call."""
    load_plugin(library_path)


def load_directory(plugin_dir_path: FilePath, global_symbols: bool = False) -> None:
    """Loads each `*.so` in the folder and below it, in the order of their paths."""
    if not (paths := sorted(Path(plugin_dir_path).rglob("*.so"))):
        raise NotFoundError(f"there is no *.so in the folder '{plugin_dir_path}'")
    for path in paths:
        load_plugin(path)

"""Decodes files that have names, to see which of them the errors and the warnings name."""

import itertools
import tempfile
from pathlib import Path

import capi
from feedline import _native as native


def warnings_of(pipeline):
    texts = (native.warning_of(pipeline.handle, number) for number in itertools.count())
    return list(itertools.takewhile(lambda text: text is not None, texts))


def decode_named(op, files, options=None, **args):
    """Runs two epochs of one batch. Returns the first output, and the pipeline's warnings."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in files]
        for path, content in zip(paths, files.values(), strict=True):
            path.write_bytes(bytes(content))
        graph = capi.Graph(batch_size=len(files), num_threads=2, **(options or {}))
        encoded, _ = graph.add("readers.file", files=paths)
        decoded = graph.add(op, encoded, **args)
        pipeline = graph.build(decoded[0] if isinstance(decoded, list) else decoded)
        pipeline.run()
        (output,) = pipeline.run()
        return output, [text.replace(f"{folder}/", "") for text in warnings_of(pipeline)]

"""Who feeds a pipeline's inputs."""

from feedline.pipeline import Pipeline


def has_iter_setup(pipeline: Pipeline) -> bool:
    return type(pipeline).iter_setup is not Pipeline.iter_setup


def inputs_to_feed(pipeline: Pipeline) -> list[str]:
    """The external sources that have no source, even those that no output needs."""
    nodes = pipeline._defined_graph().nodes.items()
    inputs = [name for name, node in nodes if node.op == "external_source"]
    return [name for name in inputs if not pipeline._has_source(name)]

"""Refuses DALI's experimental modules by name."""

raise ImportError(
    "DALI's experimental.dynamic and experimental.torchvision are left out. Feedline's operators "
    "run at once when you call them on arrays or batches, as in fn.resize(images, size=224), and "
    "feedline.plugin.pytorch.DataLoader takes torchvision's own transforms",
    name=__name__,
)

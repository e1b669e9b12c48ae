"""From the transforms of torchvision and timm to a graph."""

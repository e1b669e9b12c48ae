"""One epoch: its order, its pipelines, and its batches as PyTorch would collate them."""

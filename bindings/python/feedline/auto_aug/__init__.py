"""DALI's automatic augmentations: the modules `rand_augment`, `trivial_augment`, `auto_augment`
and `augmentations`, and in `core` what makes augmentations and policies of your own."""

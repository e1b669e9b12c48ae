"""Examples of the tensor, arithmetic and random operators."""

from examples import IMAGES, Example

EXAMPLES = {
    "cast": Example([IMAGES], {"dtype": "int8"}),
    "copy": Example([IMAGES]),
    "random.coin_flip": Example([IMAGES], {"probability": 0.4}),
}

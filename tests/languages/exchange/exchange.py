"""Does what exchange.c does."""

import sys

from feedline import Pipeline, fn

OUTPUT = "pièces 🐈"

with Pipeline(batch_size=1, seed=2**62 + 2) as own:
    own.set_outputs(**{OUTPUT: fn.random.coin_flip(shape=64, probability=0.3)})
own.serialize(filename=sys.argv[1])

for path in sys.argv[2:]:
    pipeline = Pipeline.deserialize(filename=path)
    assert pipeline.output_names == [OUTPUT]
    (flips,) = pipeline.run()
    print(*flips.as_array().ravel(), sep="")

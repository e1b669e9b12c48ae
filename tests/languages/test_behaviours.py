"""Eager draws, loops left early and the samples that a step needs are the same in each language.

Each program in behaviours/ follows the script below. Nothing that is expected comes from Feedline.
"""

import pytest
from programs import lines, programs

from philox import philox64

PROGRAMS = programs("behaviours", "tests/languages/behaviours")
OWN_SEED = -1  # What a call with a seed of its own has in place of a node's number.


def flips(count, seed=7, ordinal=0, probability=0.5):
    """64 coin flips of a call that must differ from `count` earlier ones."""
    key = philox64(seed, ordinal, count)
    heads = (philox64(key, sample, 0) >> 11 < probability * 2**53 for sample in range(64))
    return "draws " + "".join("01"[head] for head in heads)


DRAWS = [
    flips(0),
    flips(0, 5, OWN_SEED),  # A call with its own seed is counted apart,
    flips(1),  # and does not count for the others.
    flips(1),  # With repeat_draws.
    flips(0, 5, OWN_SEED, 0.25),  # Other arguments have another count.
    flips(1, 5, OWN_SEED),
    flips(2),  # Two sets of inputs draw alike,
    flips(2),
    flips(3),  # and count as one call.
    flips(0),  # After the seed is set again.
]

# Each step is "epoch.step". The first pipeline reads nine files at batch 3.
LOOPS = [
    "loop 0.0 0.1",  # Left early,
    "loop 1.0 1.1 1.2",  # so the next loop starts the next epoch.
    "loop 2.1 2.2",  # A step taken by `run` does not end an epoch.
    "loop 3.0 3.1 3.2",  # Left at its last step,
    "loop 4.0",  # which costs no epoch. This one is left early,
    "loop 4.0",  # but set_epoch(4) decides. This one is left early too,
    "loop 4.1 4.2",  # but restoring a checkpoint decides.
    "loop 0.0",  # Three feeds and no reader: left early,
    "loop 0.1 0.2",  # it loses no feed.
    "loop 0.0 0.1",  # Neither feeds nor a reader: left early,
    "loop 1.0",  # it ends its epoch.
]

# The second of two shards has files 1, 3, 5 and 7. Each sample is its number in the shard and its
# index as they were fed, and then the label that the reader gave beside them.
FEEDS = [
    "loop 0.0(0,1,1)(1,3,3) 0.1(2,5,5)(3,7,7) 0.2",  # At batch 2. File 8 is the other shard's.
    "loop 1.0(0,1,1)(1,3,3)",
    "loop 1.1(2,5,5)(3,7,7)",  # From a checkpoint taken there, at batch 3.
]


@pytest.mark.parametrize("language", PROGRAMS)
def test_draws_loops_and_feeds(language, tmp_path):
    for label in range(9):
        (tmp_path / str(label)).mkdir()
        (tmp_path / str(label) / "file.jpg").write_bytes(b"never decoded")
    assert lines(*PROGRAMS[language], tmp_path) == DRAWS + LOOPS + FEEDS

"""Comparing what was drawn with a distribution, or with another library's draws."""

import numpy as np

# The tests are seeded, so this is the chance that a sound change of the draws fails one of them.
LEAST_CHANCE = 1e-5


def assert_drawn_alike(ours, theirs):
    """Column by column, by the two-sample Kolmogorov-Smirnov test."""
    ours, theirs = (np.sort(np.reshape(rows, (len(rows), -1)), 0) for rows in (ours, theirs))
    limit = np.sqrt(-np.log(LEAST_CHANCE / 2) / 2 * (1 / len(ours) + 1 / len(theirs)))
    for column, (a, b) in enumerate(zip(ours.T, theirs.T, strict=True)):
        points = np.concatenate([a, b])
        shares = [np.searchsorted(each, points, "right") / len(each) for each in (a, b)]
        distance = np.abs(shares[0] - shares[1]).max()
        assert distance < limit, f"column {column}: means {a.mean()} and {b.mean()}"


def assert_share(happened, chance):
    """That about this share of independent trials succeeded."""
    error = 4.5 * np.sqrt(chance * (1 - chance) / np.size(happened))
    assert abs(np.mean(happened) - chance) <= error


def box_of(mask):
    """Top, left, height and width of the one rectangle that is true, or zeros."""
    if not mask.any():
        return 0, 0, 0, 0
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    assert mask.sum() == (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
    return rows[0], columns[0], len(rows), len(columns)

"""Makes Python's `if`, `and`, `or` and `not` decide for each sample, by `when` and `merge`."""

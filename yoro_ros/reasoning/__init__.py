"""A `Reading` and some candidates in, an answer out."""

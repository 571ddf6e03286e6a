"""Training `yoro-base` and `pseudo-q` as the paper does."""

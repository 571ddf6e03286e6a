"""The paper's models: `yoro-base`, and its two-tower baseline `pseudo-q`."""

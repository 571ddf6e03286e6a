"""Datasets, pseudo-queries, losses, the trainer and evaluation."""

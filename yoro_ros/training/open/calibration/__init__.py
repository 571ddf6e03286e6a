"""Fitting the table of weights in a model's config, on the engines that will serve it."""

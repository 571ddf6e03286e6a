"""Scoring a model on a dataset: accuracy, absence and calibration."""

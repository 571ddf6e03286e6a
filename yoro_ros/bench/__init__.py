"""Timing the models stage by stage, beside their peers, in one run."""

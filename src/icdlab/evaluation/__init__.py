"""Metrics, thresholds, intervals and comparisons, from saved scores alone."""

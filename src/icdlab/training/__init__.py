"""Batches, losses and the one trainer of all neural models."""

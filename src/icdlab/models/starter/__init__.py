"""Starter: a ledger whose vocabulary is the whole of ICD-10-CM, and which needs no labelled notes."""

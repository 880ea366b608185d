"""Ledger: a logit is a bias plus what named concepts contribute. `recipe.py` says how the parts fit."""

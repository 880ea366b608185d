"""The models. `table.py` lists them, and `base.py` says what each offers."""

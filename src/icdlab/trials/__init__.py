"""What a trial is, its key, running one, and the store of finished ones."""

"""What a sweep found, for people: a page, its tables and figures, model cards and a summary."""

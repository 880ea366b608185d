"""`icdlab evaluate`: trained models on labelled notes, with their errors."""

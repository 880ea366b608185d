"""Reading what users hand in, and writing so that nothing is ever half there."""

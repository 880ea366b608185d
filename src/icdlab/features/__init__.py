"""What is fitted on the training notes once, and shared by all trials that need it."""

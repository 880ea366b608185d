"""Running trials, and keeping track of them."""

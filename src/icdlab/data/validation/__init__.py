"""Great Expectations on a cohort. It sees counts and flags, and never a note or an identifier."""

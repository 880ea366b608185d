"""Evidence for codes, and measures of how far explanations can be trusted."""

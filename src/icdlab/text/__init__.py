"""Reading a note: its words, sentences and sections, and what it asserts. Each language is a data file."""

"""Finding concepts in notes, and what each note asserts of them."""

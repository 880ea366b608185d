"""A workspace: its folders, its settings and its pipeline."""

"""One reader per kind of source. Each fills the same `Extract`."""

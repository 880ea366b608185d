"""One thin file per DVC stage: each reads files, calls a function and writes files."""

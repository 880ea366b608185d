"""Benchmarks: `make bench [CASE=name]`. docs/performance.md gives the method and the figures."""

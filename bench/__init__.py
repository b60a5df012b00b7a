"""Benchmarks of Javelin beside its peers. Run them with `make bench`."""

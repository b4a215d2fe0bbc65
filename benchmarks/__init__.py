"""Each feature beside its peer, measured in one run. Run one as `python -m benchmarks.NAME`."""

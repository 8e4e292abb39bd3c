"""Each workload beside its baseline, in one process. Run `python -m benchmarks`; docs/performance.md has the method."""

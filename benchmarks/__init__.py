"""Every speed figure in docs/performance.md. Run `python -m benchmarks` from the checkout."""

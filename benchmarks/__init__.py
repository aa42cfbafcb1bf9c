"""Benchmarks of linkspider, alone and against other link checkers. See docs/speed.md."""

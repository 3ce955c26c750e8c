"""Benchmarks of join_accel beside stock PostgreSQL and other engines."""

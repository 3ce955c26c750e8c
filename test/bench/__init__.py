"""Tests of the benchmarks' code; no other test imports it."""

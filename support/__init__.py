"""What the tests, the benchmarks and the tools share.  It imports none of them."""

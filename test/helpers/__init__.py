"""What only the tests and the fuzzers use."""

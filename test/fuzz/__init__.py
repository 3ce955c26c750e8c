"""The differential query fuzzer; docs/testing.md describes it."""

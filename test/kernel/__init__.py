"""Tests of src/kernel: C programs that need no server."""

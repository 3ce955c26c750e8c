"""Tests of src/exec/join."""

"""Tests of src/exec/sort."""

"""Tests of src/exec/mark."""

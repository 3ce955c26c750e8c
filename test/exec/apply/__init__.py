"""Tests of src/exec/apply."""

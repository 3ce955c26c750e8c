"""Tests of src/exec/subquery."""

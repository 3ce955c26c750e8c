"""Tests of src/exec/set_op."""

"""Tests of src/exec/window."""

"""Tests of src/exec/scan."""

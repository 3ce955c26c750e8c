"""Tests of src/exec/aggregate."""

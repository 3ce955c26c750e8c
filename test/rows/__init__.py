"""Tests of src/rows."""

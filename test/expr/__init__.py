"""Tests of src/expr."""

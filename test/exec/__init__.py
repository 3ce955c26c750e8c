"""Tests of src/exec."""

"""Tests of src/admin."""

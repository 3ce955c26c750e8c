"""Tests of src/storage."""

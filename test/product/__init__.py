"""Tests of the extension as a whole: its build, packages, manual and limits."""

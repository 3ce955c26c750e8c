"""Scripts behind the Makefile's targets for developers."""

"""The convolutions that a CPU runs in place of XLA's own."""

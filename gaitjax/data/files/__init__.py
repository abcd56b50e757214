"""Readers of the files that hold silhouettes and poses."""

"""Building blocks. Arrays are channels-last, and layers compute in the dtype of their input."""

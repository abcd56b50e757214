"""Using a trained model: embedding, export, and import from PyTorch."""

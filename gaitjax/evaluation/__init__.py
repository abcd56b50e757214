"""From embeddings to the papers' tables. Only `evaluate` needs JAX."""

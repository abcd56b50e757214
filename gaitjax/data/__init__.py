"""From files to aligned sequences, and from those to training batches."""

"""What a run keeps: checkpoints, the model file, logs, the lock and the report's examples."""

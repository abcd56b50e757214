"""gaitjax beside a plain PyTorch baseline: `python -m benchmarks.run`."""

"""Pictures of what a model does: `report.html` and `gaitjax inspect`."""

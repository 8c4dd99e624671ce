"""Tasks, probes, metrics and intervals."""

"""Numerics: arrays in, arrays out. Imports without Dagster, MLflow or DuckDB."""

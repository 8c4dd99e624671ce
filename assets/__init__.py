"""The assets, declared by group, and their translation for Dagster."""

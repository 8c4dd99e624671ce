# For `dagster dev` in this folder without DAGSTER_HOME. `ubp` writes its own settings to UBP_HOME/dagster.
telemetry:
  enabled: false

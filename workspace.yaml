# Loads the project that `ubp run` last recorded in UBP_HOME (default: .ubp in the current folder).
load_from:
  - python_module:
      module_name: ubp_dagster.definitions
      location_name: ubp

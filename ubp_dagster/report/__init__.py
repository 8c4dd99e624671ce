"""The report page and the tables that commands print."""

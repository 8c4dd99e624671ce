from ubp_dagster.cli import main

main()

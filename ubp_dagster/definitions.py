"""What Dagster loads: the project that `ubp run` last recorded in UBP_HOME."""

import dagster as dg

from ubp_dagster.assets.project import project_definitions
from ubp_dagster.home import Home

_home = Home.at()
# Before the first run there is no record, and the graph is the default one.
defs: dg.Definitions = project_definitions(_home.recorded(), _home)

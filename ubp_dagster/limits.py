"""The machine's limits, as failures that a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager

from ubp_dagster.errors import UserError


@contextmanager
def machine_limits(doing: str) -> Iterator[None]:
    """Says a full disk, a missing permission or too little memory plainly."""
    import duckdb

    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
            raise KeyboardInterrupt from None
        raise
    except duckdb.OutOfMemoryException as error:
        raise UserError(f"Out of memory or spill space while {doing}. Raise --memory, or free some disk.") from error
    except (OSError, duckdb.IOException) as error:
        cause = str(error).splitlines()[0]
        raise UserError(
            f"Stopped while {doing}: {cause}\nEarlier results are intact. Mend it and run again."
        ) from error

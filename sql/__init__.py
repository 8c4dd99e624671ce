"""DuckDB SQL, as Jinja templates. Users' text enters a query only through `literal` or `identifier`."""

from pathlib import Path

import jinja2

FOLDER = Path(__file__).parent


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters.update(literal=literal, identifier=identifier)


def render(template: str, /, **values: object) -> str:
    """The SQL of a template such as `features/window.sql`, ready to be pasted into DuckDB."""
    return _templates.get_template(template).render(**values)

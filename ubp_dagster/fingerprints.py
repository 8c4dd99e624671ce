"""Digests of values, and of the code that a step runs."""

import ast
import hashlib
import json
import re
from functools import cache
from importlib import import_module
from pathlib import Path

from ubp_dagster import sql

PACKAGE = "ubp_dagster"
# In a source checkout these three lie beside the package, not in it.
_FOLDERS = {
    name: Path(import_module(name).__path__[0])
    for name in (f"{PACKAGE}.{part}" for part in ("assets", "models", "sql"))
}
_TEMPLATE = re.compile(r"""["']([\w/]+\.sql)["']""")


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:24]


@cache
def code_version(*modules: str) -> str:
    """Of the modules, all of ours that they import, and the SQL that they name."""
    pending, versions = [path for module in modules if (path := _file(module))], {}
    while pending:
        if (path := pending.pop()) not in versions:
            versions[path], needed = _scan(path)
            pending += needed
    return digest(sorted(versions.values()))


@cache
def _scan(path: Path) -> tuple[str, list[Path]]:
    text = path.read_text(encoding="utf-8")
    needed: list[Path | None] = [sql.FOLDER / name for name in _TEMPLATE.findall(text)]
    if path.suffix == ".py":
        tree = ast.parse(text)
        text = ast.dump(tree)  # comments and layout change no result
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith(PACKAGE):
                needed += [_file(node.module), *(_file(f"{node.module}.{alias.name}") for alias in node.names)]
    return digest(text), [file for file in needed if file and file.is_file()]


def _file(module: str) -> Path | None:
    parts = module.split(".")
    top = _FOLDERS.get(".".join(parts[:2]))
    path = top.joinpath(*parts[2:]) if top else Path(__file__).parent.joinpath(*parts[1:])
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)

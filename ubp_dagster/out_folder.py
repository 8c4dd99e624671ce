"""Fills `--out`. Files are staged inside it and then renamed into place; a file that isn't ours is never touched."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ubp_dagster.errors import UserError
from ubp_dagster.limits import machine_limits

OWN = ".ubp-out"  # holds the list of our files, and the next ones while they are written
MANIFEST = "manifest.json"


def fill(out: Path, version: str | None, write: Callable[[Path], None]) -> None:
    """Does nothing if `out` holds that version already, untouched."""
    with machine_limits(f"writing {out}"):
        (out / OWN).mkdir(parents=True, exist_ok=True)
        with FileLock(out / OWN / "lock"):
            _finish(out)
            if not version or _ledger(out) != {
                "version": version,
                "files": _statuses(out, list(_ledger(out)["files"])),
            }:
                _stage(out, version, write)
                _finish(out)


def require_free(out: Path, names: list[str]) -> None:
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    ours = {*_ledger(out)["files"], *_ledger(out, "ready")["files"]}
    if taken := [name for name in names if (out / name).exists() and name not in ours]:
        raise UserError(
            f"{out / taken[0]} wasn't written by ubp, and would be replaced. Move it, or choose another --out."
        )


def require_settled(out: Path) -> None:
    """Completes the renaming of a run that was killed in the middle of it."""
    if (out / OWN / "ready.json").exists():
        with FileLock(out / OWN / "lock"):
            _finish(out)


def _stage(out: Path, version: str | None, write: Callable[[Path], None]) -> None:
    staged = out / OWN / "staged"
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir()
    try:
        write(staged)
        names = sorted(str(path.relative_to(staged)) for path in staged.rglob("*") if path.is_file())
        require_free(out, names)
        (staged / "ready").write_text(json.dumps({"version": version, "files": _statuses(staged, names)}))
    except BaseException:
        shutil.rmtree(staged)
        raise
    # From here the replacement is decided: whoever opens the folder next completes it.
    (staged / "ready").replace(out / OWN / "ready.json")


def _finish(out: Path) -> None:
    ready, staged = out / OWN / "ready.json", out / OWN / "staged"
    if not ready.exists():
        return
    new = _ledger(out, "ready")["files"]
    pending = [name for name in new if (staged / name).exists()]
    # The old files go first and the manifest comes last, so that no two runs' files ever lie side by side.
    for name in sorted(_ledger(out)["files"], key=lambda name: name != MANIFEST):
        if (name in pending or name not in new) and (out / name).resolve().is_relative_to(out.resolve()):
            (out / name).unlink(missing_ok=True)
            with suppress(OSError):  # where its folder still holds something
                (out / name).parent.rmdir()
    for name in sorted(pending, key=lambda name: name == MANIFEST):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).replace(out / name)
    ready.replace(out / OWN / "files.json")
    shutil.rmtree(staged, ignore_errors=True)


def _ledger(out: Path, name: str = "files") -> dict:
    path = out / OWN / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else {"version": None, "files": {}}


def _statuses(folder: Path, names: list[str]) -> dict[str, list[int]]:
    statuses = {name: (folder / name).stat() for name in names if (folder / name).exists()}
    return {name: [status.st_size, status.st_mtime_ns] for name, status in statuses.items()}

"""Results by fingerprint. A result is whole and undamaged, or it isn't there."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from ubp_dagster.home import Home

Facts = dict[str, Any]
CHECKSUM = xxhash.xxh3_128  # results run to gigabytes, and it only has to notice damage
RECORD = "result.json"
PARTS = "parts"  # among the facts: other results, without which this one isn't whole


@dataclass(frozen=True)
class Result:
    folder: Path
    facts: Facts  # what its step says of it, and the seconds that it took

    @property
    def fingerprint(self) -> str:
        return self.folder.name


@dataclass(frozen=True)
class Store:
    home: Home

    def find(self, fingerprint: str) -> Result | None:
        folder = self.home.path / "results" / fingerprint
        try:
            record = json.loads((folder / RECORD).read_bytes())
            intact = all(_intact(folder / name, *seal) for name, seal in record["files"].items())
            intact = intact and all(map(self.find, record["facts"].get(PARTS, ())))
        except (OSError, ValueError, KeyError):
            return None
        return Result(folder, record["facts"]) if intact else None

    def make(self, fingerprint: str, build: Callable[[Path, Path], Facts]) -> Result:
        """`build(folder, workspace)` fills the folder. The workspace outlives a killed run, for its checkpoint."""
        with self.home.lock(fingerprint):
            if found := self.find(fingerprint):  # another run made it while this one waited
                return found
            workspace, final = self.home.folder(f"drafts/{fingerprint}"), self.home.folder("results") / fingerprint
            for unfinished in (final, *(path for path in workspace.iterdir() if path.is_dir())):
                shutil.rmtree(unfinished, ignore_errors=True)
            draft, started = self.home.folder(f"drafts/{fingerprint}/result"), time.monotonic()
            try:
                facts = build(draft, workspace)
                files = {str(path.relative_to(draft)): _seal(path) for path in draft.rglob("*") if path.is_file()}
                facts["seconds"] = round(time.monotonic() - started, 2)
                (draft / RECORD).write_text(record := json.dumps({"files": files, "facts": facts}))
                draft.rename(final)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            shutil.rmtree(workspace)
            return Result(final, json.loads(record)["facts"])


def file_digest(path: Path, algorithm: Any = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def _seal(path: Path) -> tuple[int, int, str]:
    return path.stat().st_size, path.stat().st_ctime_ns, file_digest(path, CHECKSUM)


def _intact(path: Path, size: int, changed: int, digest: str) -> bool:
    # Every write moves the change time, so an untouched file needn't be read.
    status = path.stat()
    return status.st_size == size and (status.st_ctime_ns == changed or file_digest(path, CHECKSUM) == digest)

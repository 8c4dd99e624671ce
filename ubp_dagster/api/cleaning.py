"""Frees the stored results that no kept cutoff uses."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from filelock import Timeout

from ubp_dagster.errors import UserError
from ubp_dagster.home import Home
from ubp_dagster.launching import forget_cutoffs
from ubp_dagster.store import PARTS, Store


@dataclass(frozen=True)
class Unused:
    home: Home
    cutoffs: list[date]  # that are no longer kept
    folders: dict[Path, tuple[str, int]]  # what each holds, and its bytes

    @property
    def size(self) -> int:
        return sum(size for _, size in self.folders.values())

    def delete(self) -> None:
        for lock in self.home.path.glob("locks/run-*.lock"):
            try:
                self.home.lock(lock.stem).acquire(timeout=0).lock.release()
            except Timeout:
                raise UserError(f"A run is using {self.home.path}. Clean it when that has ended.") from None
        forget_cutoffs(self.home, self.cutoffs)
        used = _used(self.home, self.home.cutoffs())  # again: a run may have ended since they were listed
        for folder in self.folders:
            with suppress(Timeout), self.home.lock(folder.name).acquire(timeout=0):
                if folder.parent.name == "drafts" or folder.name not in used:
                    shutil.rmtree(folder, ignore_errors=True)


def unused(keep: int | None = None, *, home: str | Path | None = None) -> Unused:
    """Lists them; `.delete()` frees them. Every cutoff is kept, or only the latest `keep`."""
    place = Home.at(home)
    cutoffs = place.cutoffs()
    dropped = [] if keep is None else cutoffs[: max(len(cutoffs) - keep, 0)]
    used, folders = _used(place, cutoffs[len(dropped) :]), {}
    for folder in sorted(place.path.glob("results/*/")) + sorted(place.path.glob("drafts/*/")):
        if folder.parent.name == "drafts" or folder.name not in used:
            result = Store(place).find(folder.name) if folder.parent.name == "results" else None
            what = (
                " ".join(result.facts.get(key, "") for key in ("asset", "cutoff")).strip() if result else "unfinished"
            )
            folders[folder] = what, sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return Unused(place, dropped, folders)


def _used(home: Home, cutoffs: list[date]) -> set[str]:
    published = {fingerprint for cutoff in (None, *cutoffs) for fingerprint in home.published(cutoff).values()}
    return published.union(*(result.facts.get(PARTS, ()) for result in map(Store(home).find, published) if result))

"""A source that grows by a file a day."""

import gzip

import numpy as np
import pandas as pd
import pytest

from tests.shops import QUICK
from ubp_dagster import api
from ubp_dagster.blocks import running
from ubp_dagster.reading.opening import Opener

SAVERS = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "csv.gz": lambda rows, path: path.write_bytes(gzip.compress(rows.to_csv(index=False).encode("utf-16"))),
    "parquet": lambda rows, path: rows.to_parquet(path),
}


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that are opened. No query can name a file that wasn't."""
    names, open_file = [], Opener._open_with_notes
    monkeypatch.setattr(
        Opener, "_open_with_notes", lambda self, path, *rest: names.append(path.name) or open_file(self, path, *rest)
    )
    return names


@pytest.fixture
def days(log):
    last = log.timestamp >= log.timestamp.max().normalize()
    return pd.concat([log[~last], log.head(3).assign(event="scroll")]), log[last]


def first_run(rows, folder, suffix="csv"):
    (folder / "shop").mkdir()
    SAVERS[suffix](rows, folder / f"shop/1.{suffix}")
    return api.run(folder / "shop", folder / "out", evaluate=False, **QUICK)


@pytest.mark.parametrize("suffix", SAVERS)
def test_embedding_after_an_append_opens_only_the_new_file_and_fits_nothing(
    days, tmp_path, opened, monkeypatch, suffix
):
    model = first_run(days[0], tmp_path, suffix).folder
    api.unused().delete()
    SAVERS[suffix](days[1], tmp_path / f"shop/2.{suffix}")
    opened.clear()
    monkeypatch.delattr(running, "fit")
    appended = api.embed(tmp_path / "shop", model, tmp_path / "next")
    assert opened == [f"2.{suffix}"]
    afresh = api.embed(tmp_path / "shop", model, tmp_path / "afresh", home=tmp_path / "new-home")
    assert np.array_equal(appended.embeddings, afresh.embeddings)


def test_a_new_file_that_changes_how_ids_are_read_has_the_old_ones_read_again(days, tmp_path):
    numbered = days[0].assign(client_id=days[0].client_id.str[1:])
    assert first_run(numbered, tmp_path, "csv.gz").client_ids.dtype.kind == "i"
    SAVERS["csv"](days[1], tmp_path / "shop/2.csv")
    profiles = api.run(tmp_path / "shop", tmp_path / "out", evaluate=False, **QUICK)
    assert set(profiles.client_ids) == {*numbered.client_id, *days[1].client_id}


def test_a_file_that_is_rewritten_at_its_old_size_is_read_again(days, tmp_path):
    first_run(days[0], tmp_path)
    SAVERS["csv"](days[0].assign(client_id=days[0].client_id.str.upper()), tmp_path / "shop/1.csv")
    assert api.run(tmp_path / "shop", tmp_path / "out", evaluate=False, **QUICK).client_ids[0].startswith("C")


def test_damage_to_a_files_stored_events_is_mended(days, tmp_path):
    expected = np.array(first_run(days[0], tmp_path).embeddings)
    [stored] = (tmp_path / "home").glob("results/*/rows.parquet")
    stored.write_bytes(b"oops")
    assert np.array_equal(api.embed(tmp_path / "shop", tmp_path / "out", tmp_path / "again").embeddings, expected)
    assert api.run(tmp_path / "shop", tmp_path / "out", **QUICK).scores["systems"]

"""No leak, and repeatable. Each run has a home of its own, so that nothing is answered from the store."""

import hashlib
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import torch

from tests.shops import ubp
from ubp_dagster import api, launching
from ubp_dagster.assets import factory
from ubp_dagster.assets.project import project_definitions
from ubp_dagster.blocks import past
from ubp_dagster.blocks.registry import BLOCKS, PRESETS
from ubp_dagster.home import Home
from ubp_dagster.sql import render

CUTOFF = date(2024, 3, 1)
EVERYTHING = ",".join(BLOCKS)


def profile_bytes(events, folder, blocks):
    options = {"blocks": blocks, "size": "tiny", "home": folder / "home", "quiet": True}
    api.run(events, folder / "out", cutoff=CUTOFF, evaluate=False, **options)
    return files_of(folder / "out")


def files_of(out):
    names = ["client_ids.npy", "embeddings.npy", "features.parquet"]
    profiles, files = api.Profiles(out), {name: (out / name).read_bytes() for name in names}
    # By block too, so that a failure names the one at fault.
    blocks = {
        it["name"]: profiles.embeddings[:, it["start"] : it["stop"]].tobytes() for it in profiles.manifest["blocks"]
    }
    return {name: hashlib.sha256(content).hexdigest() for name, content in (blocks | files).items()}


def with_another_future(log):
    """Later events are dropped, moved to new clients and items, repriced, or put on the cutoff's first instant."""
    later = log[log.timestamp >= str(CUTOFF)].sample(frac=0.7, random_state=0)
    later = later.assign(price=later.price * 7, name=later.name + " deluxe", category=later.category + " moved")
    strangers = later.assign(client_id="a" + later.client_id, sku="a" + later.sku)
    on_the_edge = later.head(300).assign(timestamp=pd.Timestamp(CUTOFF))
    refunds = log[log.event == "product_buy"].head(50).assign(timestamp=pd.Timestamp(CUTOFF), event="refund")
    return pd.concat([strangers, log[log.timestamp < str(CUTOFF)], later, on_the_edge, refunds])


@pytest.fixture(scope="module")
def every_block(log, tmp_path_factory):
    return profile_bytes(log, tmp_path_factory.mktemp("every"), EVERYTHING)


def test_no_block_sees_events_at_or_after_the_cutoff(log, every_block, tmp_path):
    assert profile_bytes(with_another_future(log), tmp_path, EVERYTHING) == every_block


@pytest.mark.parametrize("preset", PRESETS)
def test_dagsters_own_jobs_give_each_presets_bytes_whatever_the_future(log, tmp_path, preset):
    options = {"preset": preset, "size": "tiny", "quiet": True}
    expected = api.run(log, tmp_path / "out", cutoff=CUTOFF, evaluate=False, **options)
    with_another_future(log).to_parquet(tmp_path / "other.parquet")
    home = Home.at(tmp_path / "other-home")
    definitions = project_definitions(expected.config.changed({"source.data": str(tmp_path / "other.parquet")}), home)
    with launching.instance_of(home) as instance:
        instance.add_dynamic_partitions("cutoffs", [str(CUTOFF)])
        definitions.resolve_job_def("build_cutoff").execute_in_process(instance=instance, partition_key=str(CUTOFF))
    built = home.path / "results" / home.published(CUTOFF)["profile"] / "embeddings.npy"
    assert built.read_bytes() == (expected.folder / "embeddings.npy").read_bytes()


def test_a_planted_leak_is_noticed(log, tmp_path, monkeypatch):
    monkeypatch.setattr(
        past, "render", lambda name, **values: render(name, **values | {"cutoff": CUTOFF + timedelta(1)})
    )
    with pytest.raises(Exception, match="time_boundary"):
        profile_bytes(log, tmp_path / "checked", "rfm")
    monkeypatch.setattr(factory, "checks_of", lambda step: ())
    assert profile_bytes(log, tmp_path / "a", "rfm") != profile_bytes(with_another_future(log), tmp_path / "b", "rfm")


def test_row_order_files_and_hash_seed_change_no_byte(log, every_block, tmp_path):
    (tmp_path / "parts").mkdir()
    for number, rows in enumerate(np.array_split(np.random.default_rng(0).permutation(len(log)), 3)):
        log.iloc[rows].to_parquet(tmp_path / "parts" / f"part{number}.parquet", index=False)
    flags = ["--cutoff", CUTOFF, "--no-evaluate", "--size", "tiny", "--blocks", EVERYTHING]
    done = ubp("run", "parts", *flags, cwd=tmp_path, PYTHONHASHSEED="7", TZ="Asia/Tokyo")
    assert done.returncode == 0, done.stderr
    assert files_of(tmp_path / "out") == every_block


def test_a_dropped_seed_is_noticed(log, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "manual_seed", lambda seed: None)
    assert profile_bytes(log, tmp_path / "a", "sequence") != profile_bytes(log, tmp_path / "b", "sequence")

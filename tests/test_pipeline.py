"""What is rebuilt, and when."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.shops import QUICK, stored
from ubp_dagster import api
from ubp_dagster.home import Home

CUTOFF = date(2024, 3, 1)


@pytest.fixture
def data(log, tmp_path):
    log.to_parquet(tmp_path / "events.parquet")
    api.run(tmp_path / "events.parquet", tmp_path / "out", cutoff=CUTOFF, evaluate=False, **QUICK)
    return tmp_path / "events.parquet"


def stale(data, **options):
    return {step.asset for step in api.dry_run(data, cutoff=CUTOFF, evaluate=False, **QUICK | options)}


def assets_in(home):
    return [json.loads(path.read_bytes())["facts"]["asset"] for path in home.glob("results/*/result.json")]


def test_a_second_run_builds_and_writes_nothing(data, tmp_path):
    before, written = stored(tmp_path / "home"), (tmp_path / "out/embeddings.npy").stat().st_mtime_ns
    api.run(data, tmp_path / "out", cutoff=CUTOFF, evaluate=False, **QUICK)
    assert (stored(tmp_path / "home"), (tmp_path / "out/embeddings.npy").stat().st_mtime_ns) == (before, written)


def test_a_changed_setting_makes_only_what_follows_it_stale(data):
    assert stale(data, set={"rfm.client_id": True}) == {"rfm_model", "rfm", "fusion", "profile"}


def test_appended_events_leave_a_cutoff_fresh_and_a_late_one_does_not(data, log):
    pd.concat([log, log.tail(5).assign(timestamp=pd.Timestamp("2024-03-26"))]).to_parquet(data)
    assert stale(data) == set()
    pd.concat([log, log.tail(1).assign(timestamp=pd.Timestamp("2024-02-02"))]).to_parquet(data)
    assert {"history", "profile"} <= stale(data)


def test_a_damaged_result_is_rebuilt(data, tmp_path):
    expected = np.load(tmp_path / "out/embeddings.npy")
    for asset, name in (("profile", "embeddings.npy"), ("rfm", "rows.npy")):
        file = tmp_path / "home/results" / Home.at().published(CUTOFF)[asset] / name
        file.write_bytes(file.read_bytes()[:-4] + b"oops")
    assert stale(data) == {"rfm", "profile"}
    assert np.array_equal(api.run(data, tmp_path / "b", cutoff=CUTOFF, evaluate=False, **QUICK).embeddings, expected)


def test_a_backfill_reads_once_and_shares_encoders_between_cutoffs(log, tmp_path):
    scores = api.backfill(log, last=3, blocks="sequence,dcn", size="tiny", quiet=True)
    assets = assets_in(tmp_path / "home")
    assert (assets.count("events"), assets.count("sequence_model"), assets.count("dcn_model")) == (1, 4, 3)
    assert ["systems" in found for found in scores.values()] == [True, False, False]


def test_small_shards_give_the_profiles_of_one(built, tmp_path):
    options = {"size": "tiny", "evaluate": False, "quiet": True, "set": {"shard_events": 8000}}
    sharded = api.run(built.folder.parent / "events.csv", tmp_path / "out", **options)
    assert len(list((tmp_path / "home/results" / Home.at().published(sharded.cutoff)["history"]).glob("shard=*"))) > 3
    features = [pd.read_parquet(run.folder / "features.parquet") for run in (built, sharded)]
    pd.testing.assert_frame_equal(*features, check_exact=True)
    for block in built.manifest["blocks"]:
        if block["name"] != "dcn":  # it draws its training masks shard by shard
            own = slice(block["start"], block["stop"])
            np.testing.assert_allclose(sharded.embeddings[:, own], built.embeddings[:, own], atol=0.02)


def test_clean_frees_only_what_no_kept_cutoff_uses(data, tmp_path):
    api.run(data, tmp_path / "out", evaluate=False, **QUICK)
    assert not api.unused().folders
    before, unused = stored(tmp_path / "home"), api.unused(keep=1)
    assert stored(tmp_path / "home") == before
    unused.delete()
    assert unused.cutoffs == [CUTOFF]
    assert "profile" in stale(data)
    assert api.dry_run(data, evaluate=False, **QUICK) == []


def test_an_ablation_replaces_no_result_of_a_cutoff(log, tmp_path):
    profiles = api.run(log, tmp_path / "out", **QUICK)
    backtest = date.fromisoformat(profiles.scores["cutoff"])
    before = Home.at().published(backtest)
    study = api.ablate(log, study="objectives", seeds=1, last=1, size="tiny", quiet=True)
    assert Home.at().published(backtest) == before
    assert len({variant["mean"]["value"] for variant in study["variants"].values()}) == len(study["variants"]) > 1


def test_the_out_folder_holds_the_documented_files(built):
    ids, embeddings, blocks = built.client_ids, built.embeddings, built.manifest["blocks"]
    assert (embeddings.dtype, len(set(ids)), ids.dtype.kind) == (np.float16, len(embeddings), "U")
    assert [block["start"] for block in blocks] + [embeddings.shape[1]] == [0] + [block["stop"] for block in blocks]
    assert list(pd.read_parquet(built.folder / "profiles.parquet").client_id) == list(ids)
    assert "buy_all_14d" in pd.read_parquet(built.folder / "features.parquet")
    assert {path.suffix for path in (built.folder / "model").rglob("*.*")} == {".json", ".safetensors", ".parquet"}
    assert built.scores["systems"].keys() == {"profile", "rfm", "challenge_baseline"}


def test_the_organizers_baseline_keeps_its_plain_counts(log, tmp_path):
    log.to_parquet(tmp_path / "events.parquet")
    options = QUICK | {"blocks": "challenge_baseline", "cutoff": date(2024, 2, 20)}
    run = api.run(tmp_path / "events.parquet", tmp_path / "out", **options)
    counts = pd.read_parquet(run.folder / "features.parquet").drop(columns="client_id").to_numpy()
    centred = counts - counts.mean(0)
    assert run.embeddings == pytest.approx(centred / centred.std(), rel=2e-3, abs=2e-3)
    scores = run.scores["systems"]
    assert scores["challenge_baseline"]["mean"]["value"] == pytest.approx(scores["profile"]["mean"]["value"], abs=2e-3)


def test_the_report_is_self_contained_and_keeps_the_shops_text_as_text(log, tmp_path):
    api.run(log.assign(category="<script>" + log.category), tmp_path / "out", **QUICK)
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;aisle" in page
    assert "<script" not in page
    assert 'src="http' not in page

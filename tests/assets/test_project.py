"""The definitions that Dagster's UI loads."""

from datetime import date

import dagster as dg
import pandas as pd
import pytest

from tests.shops import QUICK, stored
from ubp_dagster import api, launching
from ubp_dagster.assets.project import project_definitions
from ubp_dagster.config import Config
from ubp_dagster.errors import UserError
from ubp_dagster.home import Home
from ubp_dagster.tracking import Tracker


@pytest.fixture
def project(log, tmp_path):
    (tmp_path / "daily").mkdir()
    log[log.timestamp < "2024-03-01"].to_parquet(tmp_path / "daily/first.parquet")
    api.run(tmp_path / "daily", tmp_path / "out", evaluate=False, **QUICK)
    with launching.instance_of(Home.at()) as instance:
        yield project_definitions(Home.at().recorded(), Home.at()), instance


def sense(definitions, instance):
    context = dg.build_sensor_context(instance=instance, definitions=definitions)
    return definitions.resolve_sensor_def("source_changes").evaluate_tick(context)


def refresh(definitions, instance):
    """One turn of the sensor and then of the schedule, as the daemon would take them."""
    (read,) = sense(definitions, instance).run_requests
    assert definitions.resolve_job_def("read_source").execute_in_process(instance=instance, tags=read.tags).success
    for request in sense(definitions, instance).dynamic_partitions_requests:
        instance.add_dynamic_partitions("cutoffs", request.partition_keys)
    context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
    (run,) = definitions.resolve_schedule_def("daily_refresh").evaluate_tick(context).run_requests
    job = definitions.resolve_job_def("refresh")
    return job.execute_in_process(
        instance=instance, partition_key=run.partition_key, asset_selection=run.asset_selection
    )


def built_by(result):
    return {event.asset_key.to_user_string() for event in result.get_asset_materialization_events()}


@pytest.mark.parametrize("preset", ["auto", "ambitious", "uec"])
def test_each_presets_graph_loads(preset):
    dg.Definitions.validate_loadable(project_definitions(Config(preset=preset), Home.at()))


def test_the_dcn_trains_on_early_assets():
    graph = project_definitions(Config(preset="ambitious"), Home.at()).resolve_asset_graph()
    parents = {key.to_user_string() for key in graph.get(dg.AssetKey("dcn_model")).parent_keys}
    assert {f"early_{name}_sample" for name in ("sequence", "window_features", "cluster_features")} <= parents
    assert not {"sequence", "window_features", "cluster_features"} & parents


def test_a_new_day_is_embedded_with_the_last_model_until_that_is_old(project, log, tmp_path):
    log[log.timestamp.dt.date == date(2024, 3, 1)].to_parquet(tmp_path / "daily/second.parquet")
    assert built_by(refresh(*project)) == {"events", "history", "daily_profile"}
    log[log.timestamp >= "2024-03-02"].to_parquet(tmp_path / "daily/third.parquet")
    assert {"rfm_model", "profile", "daily_profile"} <= built_by(refresh(*project))


def test_the_ui_reuses_what_the_command_line_built(project, tmp_path):
    definitions, instance = project
    before = stored(tmp_path / "home")
    assert (
        definitions.resolve_job_def("build_cutoff")
        .execute_in_process(instance=instance, partition_key="2024-03-01")
        .success
    )
    assert stored(tmp_path / "home") == before


def test_the_uses_are_assets(project, tmp_path):
    definitions, instance = project
    assert (
        definitions.resolve_job_def("use_profiles")
        .execute_in_process(instance=instance, partition_key="2024-03-01")
        .success
    )
    folders = {name: tmp_path / "home/results" / it for name, it in Home.at().published(date(2024, 3, 1)).items()}
    listed = pd.read_parquet(next(folders["neighbours"].glob("*.parquet"))).query("client_id == 'c7'")
    assert list(listed.similarity) == pytest.approx(
        api.similar(tmp_path / "out", "c7")["similarity"].to_pylist(), abs=1e-3
    )
    assert pd.read_parquet(folders["predictions"] / "churn.parquet").probability.between(0, 1).all()


def test_drift_warns_and_does_not_block(project, log, tmp_path):
    clients = log.client_id.unique().repeat(8)
    sale = pd.DataFrame(
        {
            "client_id": clients,
            "timestamp": pd.Timestamp("2024-03-01 12:00"),
            "event": "product_buy",
            "sku": "s1",
            "price": 900.0,
        }
    )
    sale.to_parquet(tmp_path / "daily/sale.parquet")
    result = refresh(*project)
    assert result.success
    assert [check.check_name for check in result.get_asset_check_evaluations() if not check.passed] == ["drift"]


def test_an_asset_whose_input_is_missing_says_so(project):
    definitions, instance = project
    instance.add_dynamic_partitions("cutoffs", ["2024-02-01"])
    with pytest.raises((UserError, dg.DagsterError)) as caught:
        definitions.resolve_job_def("build_cutoff").execute_in_process(
            instance=instance, partition_key="2024-02-01", asset_selection=[dg.AssetKey("rfm")]
        )
    assert "missing or stale" in str(getattr(caught.value, "user_exception", caught.value))


def test_trainings_and_scores_are_tagged_mlflow_runs(log, tmp_path):
    api.run(log, tmp_path / "out", cutoff="2024-02-24", blocks="sequence", size="tiny", quiet=True)
    client, experiment = Tracker(Home.at()).opened
    runs = {run.data.tags["block"]: run.data for run in client.search_runs([experiment])}
    assert runs["sequence"].params["layers"] == "1"
    assert runs["sequence"].metrics and runs["profile"].metrics
    assert {(run.tags["cutoff"], run.tags["preset"]) for run in runs.values()} == {("2024-02-24", "auto")}

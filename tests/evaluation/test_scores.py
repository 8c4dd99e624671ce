import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.shops import QUICK
from ubp_dagster import api
from ubp_dagster.evaluation import linear, metrics
from ubp_dagster.evaluation.intervals import Estimate
from ubp_dagster.evaluation.tasks import Task


def test_auroc_with_ties_is_scikit_learns():
    random = np.random.default_rng(0)
    labels, scores = random.random((200, 4)) < 0.3, random.integers(5, size=(200, 4))
    assert metrics.auroc(labels, scores)[0] == pytest.approx(roc_auc_score(labels, scores))


@pytest.mark.skipif("UBP_TEST_DATA" not in os.environ, reason="needs the organizers' metric case")
@pytest.mark.parametrize(
    ("labels", "auroc", "score"), [("labels", 0.812926, 0.748292), ("labels_with_empty_columns", 0.732207, 0.683717)]
)
def test_the_metrics_are_the_organizers(labels, auroc, score):
    case = np.load(Path(os.environ["UBP_TEST_DATA"], "metric_case.npz"))
    area = metrics.auroc(case[labels], case["logits"])[0]
    found = metrics.challenge_score(area, case["logits"], case["popularity"]) | {"auroc": area}
    assert found == pytest.approx(
        {"auroc": auroc, "score": score, "diversity": 0.793543, "novelty": 0.185973}, abs=1e-5
    )


def test_an_interval_is_as_wide_as_a_plain_bootstraps():
    random = np.random.default_rng(0)
    labels = random.random(600) < 0.3
    scores = labels + random.normal(size=600)
    plain = [roc_auc_score(labels[rows], scores[rows]) for rows in random.integers(600, size=(400, 600))]
    estimate = Estimate.of(*metrics.auroc(labels[:, None], scores[:, None]))
    assert estimate.values[1:].std() == pytest.approx(np.std(plain), rel=0.15)


def test_calibration_error_is_the_gap_between_rates():
    labels = np.tile([1, 0, 0, 0], 50)
    assert metrics.calibration_error(labels, np.full(200, 0.4)) == pytest.approx(0.15)


@pytest.mark.parametrize("columns", [20, 900])
def test_random_columns_score_a_half_even_when_clients_repeat_themselves(columns):
    random = np.random.default_rng(0)
    habits = random.random((600, 30)) < 0.3
    task = Task("habits", np.arange(600), habits, habits)
    assert linear.Probe(random.normal(size=(600, columns)), [task]).scores().mean.value == pytest.approx(0.5, abs=0.02)


def test_evaluate_scores_a_foreign_entry_and_pairs_two(log, tmp_path):
    ours = api.run(log, tmp_path / "ours", cutoff="2024-02-24", **QUICK)
    (tmp_path / "noise").mkdir()
    np.save(tmp_path / "noise/client_ids.npy", ours.client_ids[::-1])
    np.save(
        tmp_path / "noise/embeddings.npy",
        np.random.default_rng(0).normal(size=ours.embeddings.shape).astype(np.float16),
    )
    scores = api.evaluate(ours.folder, against=[tmp_path / "noise"], quiet=True)
    assert scores["systems"][str(ours.folder)]["mean"] == ours.scores["systems"]["profile"]["mean"]
    assert scores["gains"][str(tmp_path / "noise")]["mean"]["low"] > 0


def test_a_profile_is_not_scored_on_purchases_that_it_has_seen(log, tmp_path):
    api.run(log, tmp_path / "out", evaluate=False, **QUICK)
    with pytest.raises(api.UserError, match="has seen the purchases"):
        api.evaluate(tmp_path / "out", quiet=True)


def test_the_challenge_probe_learns_churn(log, tmp_path):
    api.run(log, tmp_path / "out", cutoff="2024-02-24", evaluate=False, **QUICK)
    scores = api.evaluate(tmp_path / "out", probe="challenge", tasks="conversion", quiet=True)
    assert scores["systems"][str(tmp_path / "out")]["conversion"]["value"] > 0.6

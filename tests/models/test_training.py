from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np
import pytest
import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from tests.models.histories import SMALL, histories
from ubp_dagster.errors import UserError
from ubp_dagster.models import training
from ubp_dagster.models.pretraining import pretrain
from ubp_dagster.models.runtime import Runtime
from ubp_dagster.models.settings import Schedule, SequenceSettings

# A table this large gets sparse updates.
SPARSE = replace(SMALL, table_rows=1 << 19, batch=4)


class Slope(nn.Module):
    """Its gradient is its batch."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))

    def forward(self, slopes):
        return {"slope": self.first * slopes[0] + self.second * slopes[1]}


def gradients_during(work):
    """All that this process's optimizers are given, in order."""
    seen = []

    def record(optimizer, args, kwargs):
        given = [parameter.grad for group in optimizer.param_groups for parameter in group["params"]]
        seen.extend(gradient.to_dense().clone() for gradient in given if gradient is not None)

    with register_optimizer_step_pre_hook(record):
        work()
    return seen


def as_bytes(model):
    return {name: array.tobytes() for name, array in training.weights(model).items()}


def test_a_stopped_run_resumes_from_its_checkpoint_to_the_same_bytes(tmp_path, monkeypatch):
    settings, steps = replace(SPARSE, dropout=0.1, cool_down=True), []

    def stop_at_step_3(step, losses):
        if step == 3:
            raise KeyboardInterrupt

    clock = iter(np.repeat(1000.0 * np.arange(100), 2)[1:])  # a step takes long, and saving no time
    monkeypatch.setattr(training, "monotonic", lambda: next(clock))
    runtime = Runtime(checkpoint=tmp_path / "checkpoint.pt", quiet=True)
    with pytest.raises(KeyboardInterrupt):
        pretrain(histories(), settings, replace(runtime, report=stop_at_step_3))
    monkeypatch.undo()
    resumed = pretrain(histories(), settings, replace(runtime, report=lambda step, losses: steps.append(step)))
    assert steps == [3, 4, 5]
    assert as_bytes(resumed) == as_bytes(pretrain(histories(), settings, Runtime(quiet=True)))
    assert as_bytes(resumed) != as_bytes(pretrain(histories(), settings, Runtime(seed=1, quiet=True)))


def test_a_nan_loss_stops_training_and_names_the_model():
    def batches(step, random):
        assert step < 10
        return [torch.tensor([1.0, np.nan if step == 3 else 1.0])]

    with pytest.raises(UserError, match=r"early_sequence_model: the loss is nan .* learning_rate"):
        training.train(Slope(), batches, Schedule(steps=1000), Runtime("early_sequence_model", quiet=True))


def test_micro_batches_add_up_before_the_norm_is_clipped():
    def batches(step, random):
        return torch.tensor([[3.0, 0.0], [0.0, 4.0]]) * [1, 0.1][step]

    seen = gradients_during(partial(training.train, Slope(), batches, Schedule(steps=2), Runtime(quiet=True)))
    assert seen == pytest.approx([0.6, 0.8, 0.3, 0.4], rel=1e-5)


def test_the_next_steps_batch_is_made_while_this_step_runs():
    asked, waits = [Event() for _ in range(3)], []

    def batches(step, random):
        asked[step].set()
        return [torch.ones(2)]

    def after_step(step):
        waits.extend(event.wait(5) for event in asked[step + 1 : step + 2])

    training.train(Slope(), batches, Schedule(steps=3), Runtime(quiet=True), after_step=after_step)
    assert waits == [True, True]


def test_each_group_moves_at_its_own_rate():
    model = Slope()
    training.train(model, lambda *_: [torch.ones(2)], Schedule(steps=1), Runtime(), learning_rates={"second": 0.5})
    assert [model.first.item(), model.second.item()] == pytest.approx([-1e-3, -0.5])


def test_the_published_rate_rises_from_1e_5_to_1e_4_in_3000_steps_and_stays():
    settings = SequenceSettings()
    rates = [settings.learning_rate * training.rate_factor(settings, step) for step in (0, 1500, 3000, 9999)]
    assert rates == pytest.approx([1e-5, 5.5e-5, 1e-4, 1e-4])


def test_an_epoch_shows_each_example_once():
    rows = training.epochs(12, 4, seed=0)
    first, second = (np.concatenate([rows(step) for step in steps]).tolist() for steps in (range(3), range(3, 6)))
    assert first != second and sorted(first) == sorted(second) == list(range(12))


def test_two_processes_get_the_gradients_and_losses_of_one_on_the_joint_batch():
    """Unclipped, which would hide a wrong scale. The processes' counts of micro-batches differ."""
    settings, losses = replace(SPARSE, steps=3, batch=5, clip=0.0, learning_rate=1e-4), {1: [], 2: []}

    def run(processes, micro_batch):
        runtime = Runtime(report=lambda step, values: losses[processes].append(values), quiet=True)
        own = replace(settings, processes=processes, micro_batch=micro_batch)
        return gradients_during(partial(pretrain, histories(), own, runtime))

    torch.testing.assert_close(run(2, micro_batch=1), run(1, micro_batch=1000), rtol=1e-3, atol=1e-4)
    torch.testing.assert_close(losses[2], losses[1], rtol=1e-4, atol=0)
    assert not torch.distributed.is_initialized()


def test_more_processes_than_chunks_are_refused():
    with pytest.raises(UserError, match="3 processes can't share a batch of 2"):
        pretrain(histories([4, 1, 5]), replace(SMALL, processes=3), Runtime())

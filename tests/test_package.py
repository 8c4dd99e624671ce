"""The product as it is installed."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.shops import vectors
from ubp_dagster import api

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_source_file_under_one_name_and_runs(tmp_path):
    for name in ("ubp_dagster", "assets", "models", "sql"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, symlinks=True)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, tmp_path / "source"],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(tmp_path / "site")
    walked = (
        Path(folder, name) for folder, _, names in os.walk(ROOT / "ubp_dagster", followlinks=True) for name in names
    )
    assert held == {path.relative_to(ROOT).as_posix() for path in walked if "__pycache__" not in path.parts}
    command = [sys.executable, "-m", "ubp_dagster.cli", "demo", "--blocks", "rules", "--out", tmp_path / "demo"]
    done = subprocess.run(command, cwd=tmp_path / "site", capture_output=True, text=True)
    assert "The data is simulated" in done.stdout, done.stderr


def test_help_imports_no_large_library():
    script = "import sys; from ubp_dagster.cli import main; main(['--help']); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert not {"numpy", "torch", "dagster", "mlflow", "duckdb", "pandas"} & set(imported)


def test_a_saved_model_of_format_1_gives_the_vectors_that_it_gave():
    fixture = ROOT / "tests/format_1"
    found = vectors(api.Model(fixture / "model").embed(pd.read_parquet(fixture / "events.parquet")))
    np.testing.assert_allclose(found, np.load(fixture / "embeddings.npy"), atol=0.02, rtol=0.01)

"""Times `ubp` from raw files in the challenge's layout, at two sizes, beside the organizers' baseline.

python -m benchmarks.scale [--small DIR --large DIR | --share 1] [--organizers CHECKOUT] [--work features,append,auto]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from tabulate import tabulate

from benchmarks.large_shop import generate
from ubp_dagster.home import Home
from ubp_dagster.source import KINDS
from ubp_dagster.store import Store

UBP = [sys.executable, "-m", "ubp_dagster.cli"]
FEATURES = ["--blocks", "window_features,cluster_features"]
BASELINE = [sys.executable, "-m", "baseline.aggregated_features_baseline.create_embeddings"]
Row = tuple[str, int, float, float]  # work, events, seconds, peak gigabytes


def measured(work: str, data: Path, command: list[object], home: Path, cwd: Path | None = None) -> Row:
    began, environment = time.monotonic(), os.environ | {"UBP_HOME": str(home)}
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=environment, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{work} failed.")
    events = sum(pq.read_metadata(file).num_rows for kind in KINDS for file in data.glob(f"{kind}*.parquet"))
    print(row := (work, events, time.monotonic() - began, usage.ru_maxrss / 1e6), file=sys.stderr)
    return row


def run(work: str, data: Path, folder: Path, *flags: str) -> Row:
    return measured(work, data, [*UBP, "run", data, "--no-evaluate", "--out", folder / "out", *flags], folder)


def linked(folder: Path, *files: Path) -> Path:
    folder.mkdir(parents=True)
    for file in files:
        (folder / file.name).symlink_to(file)
    return folder


def append_and_embed(data: Path, folder: Path) -> Iterator[Row]:
    shop = linked(folder / "shop", *data.iterdir())
    run("features", shop, folder, *FEATURES)
    last = pd.Timestamp(json.loads((folder / "out/manifest.json").read_bytes())["cutoff"]) - pd.Timedelta(days=1)
    day = pd.read_parquet(shop / "page_visit.parquet", filters=[("timestamp", ">=", str(last))])
    day["timestamp"] = (pd.to_datetime(day.timestamp) + pd.Timedelta(days=1)).astype(str)
    day.to_parquet(shop / "page_visit_next.parquet")
    embed = [*UBP, "embed", shop, "--model", folder / "out/model", "--out", folder / "next"]
    yield measured("embed the features after a day's append", shop, embed, folder)
    yield measured("the same, with nothing read before", shop, embed, folder / "new")


def asset_seconds(folder: Path) -> dict[str, float]:
    home = Home(folder)
    published = home.published(None) | home.published(home.cutoffs()[-1])
    return {name: found.facts["seconds"] for name, it in published.items() if (found := Store(home).find(it))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("small", "large", "organizers"):
        parser.add_argument(f"--{name}", type=lambda text: Path(text).resolve())
    parser.add_argument("--share", type=float, default=1, help="of the challenge's size, for generated logs")
    parser.add_argument("--work", default="features,append,auto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, rows, growth = Path(name), [], []
        small = options.small or generate(scratch / "small", options.share / 10)
        large = options.large or generate(scratch / "large", options.share)
        if options.organizers:  # at the large size, it would need about 27 GB
            split = linked(scratch / "split", small / "product_properties.parquet")
            linked(split / "input", *small.glob("*.parquet"), small / "input/relevant_clients.npy")
            (split / "target").mkdir()
            command = [*BASELINE, "--data-dir", split, "--embeddings-dir", scratch / "baseline"]
            rows.append(measured("organizers' baseline", small, command, scratch, options.organizers))
        for work, flags in {"features": FEATURES, "auto": []}.items():
            if work in options.work:
                rows += [run(work, data, scratch / work / data.name, *flags) for data in (small, large)]
                before, after = (asset_seconds(scratch / work / data.name) for data in (small, large))
                growth += [
                    (work, asset, before[asset], after[asset], after[asset] / max(before[asset], 0.01))
                    for asset in before
                ]
        if "features" in options.work:
            rows.append(run("features, --memory 1GB", large, scratch / "spilled", *FEATURES, "--memory", "1GB"))
        if "append" in options.work:
            rows += append_and_embed(large, scratch / "append")
    rates = [events / seconds for _, events, seconds, _ in rows]
    table = [
        (*row, rate, rate / rates[0] if options.organizers else None) for row, rate in zip(rows, rates, strict=True)
    ]
    headers = ["work", "events", "seconds", "peak GB", "events/s", "times the baseline's"]
    print(tabulate(table, headers, "github", floatfmt=("", "", ".0f", ".1f", ",.0f", ".1f"), intfmt=","), end="\n\n")
    print(tabulate(growth, ["work", "asset", "small, s", "large, s", "growth"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()

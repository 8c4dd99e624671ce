"""The manual's commands run, and its generated page is current."""

import re
import shlex
from pathlib import Path

import pandas as pd

from docs import catalogue
from ubp_dagster.cli import main
from ubp_dagster.config import Config, read_toml

DOCS = Path(__file__).parents[1] / "docs"


def fenced(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_tutorial_and_the_python_example_run(log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    buys = log[log.event == "product_buy"]
    columns = [pd.factorize(buys.client_id)[0] + 1000, buys.timestamp, buys.sku, buys.name, 1, buys.price]
    header = re.search(r"Customer ID,.*", (DOCS / "tutorial.md").read_text())[0].split(",")
    pd.DataFrame(dict(zip(header, columns, strict=True))).to_csv("orders.csv", index=False)
    for line in "".join(fenced("tutorial.md", "sh")).splitlines():
        main(shlex.split(line)[1:] + ["--size", "tiny"] * line.startswith("ubp run"))
    risks = pd.read_csv("at-risk.csv")
    assert len(risks) == buys.client_id.nunique()
    assert risks.probability.is_monotonic_decreasing
    exec(fenced("using.md", "python")[0].replace('.csv", "shop")', '.csv", "shop", size="tiny")'), {})
    assert len(pd.read_csv("audience.csv")) == 100


def test_the_example_config_is_valid(tmp_path):
    (tmp_path / "ubp.toml").write_text(fenced("configuration.md", "toml")[0])
    config = Config().changed(read_toml(tmp_path / "ubp.toml"))
    assert (config.source.data, config.overrides) == (str(tmp_path / "exports"), {"sequence": {"layers": 4}})


def test_the_catalogue_is_current(simulated_shop, tmp_path):
    assert catalogue.PAGE.read_text() == catalogue.page(simulated_shop, tmp_path / "home")


def test_every_link_leads_to_a_file():
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"

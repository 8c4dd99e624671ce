"""Both UIs and the report, in headless Chromium. Set UBP_SCREENSHOTS to a folder to keep pictures of them."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from datetime import date
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.shops import COMMAND
from ubp_dagster import api, launching
from ubp_dagster.home import Home

pytestmark = pytest.mark.browser
expect.set_options(timeout=45_000)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def project(simulated_shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    api.run(simulated_shop, folder / "out", blocks="sequence,dcn,rfm", size="tiny", home=folder / "home", quiet=True)
    with launching.instance_of(Home.at(folder / "home")) as instance:
        instance.add_dynamic_partitions("cutoffs", ["2024-02-10", "2024-02-11"])
    return folder


@pytest.fixture(scope="module")
def addresses(project):
    ports = free_port(), free_port()
    command = [*COMMAND, "ui", "--dagster-port", str(ports[0]), "--mlflow-port", str(ports[1])]
    environment = os.environ | {"UBP_HOME": str(project / "home")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as servers:
        yield dict(servers.stdout.readline().split() for _ in range(2))
        servers.send_signal(signal.SIGINT)
    for port in ports:
        with socket.socket() as probe:
            assert probe.connect_ex(("127.0.0.1", port))


@pytest.fixture
def page(request):
    with sync_playwright() as playwright:
        # Every other host fails to resolve, so that the pages can reach nothing but the two servers.
        closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=closed)
        page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.set_default_timeout(45_000)
        yield page
        if folder := os.environ.get("UBP_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)


def test_the_report(page, project):
    page.goto((project / "out/report.html").as_uri())
    expect(page.get_by_text("simulated").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_lineage_graph(page, addresses):
    page.goto(f"{addresses['Dagster']}/assets/dcn_model?view=lineage&lineageScope=neighbors")
    expect(page.get_by_text("early_sequence_sample", exact=True).first).to_be_visible()


def test_a_materialization(page, addresses):
    page.goto(f"{addresses['Dagster']}/assets/sequence_model?view=partitions&partition=2024-03-25")
    expect(page.locator("a[href*='/experiments/']").first).to_be_visible()


def test_a_backfill_from_the_ui(page, addresses, project):
    page.goto(f"{addresses['Dagster']}/locations/ubp_dagster.definitions/jobs/build_cutoff")
    page.get_by_role("button", name=re.compile("Materialize all")).click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="All", exact=True).click()
    dialog.get_by_role("button", name=re.compile("Launch")).click()
    home, deadline = Home.at(project / "home"), time.monotonic() + 600
    while not all("profile" in home.published(date(2024, 2, day)) for day in (10, 11)):
        assert time.monotonic() < deadline
        time.sleep(2)
    page.goto(f"{addresses['Dagster']}/runs?view=BACKFILLS")
    expect(page.get_by_text("Success").or_(page.get_by_text("Completed")).first).to_be_visible(timeout=300_000)


def test_comparing_two_runs(page, addresses):
    page.goto(addresses["MLflow"])
    rows = page.locator(".ag-row", has_text="sequence")
    for index in range(2):
        rows.nth(index).locator("input[type=checkbox]").first.check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("Comparing 2 Runs")).to_be_visible()

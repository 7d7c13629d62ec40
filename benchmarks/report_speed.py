"""How long the list of a report with 1,000 scans takes to sort and filter, in Chromium."""

import shutil
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import CDPSession, sync_playwright

from carotid_tf.annotations.ratings import Rating
from carotid_tf.ica.panel import PANEL
from carotid_tf.report.listing import Listed, describe_list
from carotid_tf.report.page import write_page
from carotid_tf.report.scan_page import Entry
from carotid_tf.report.standing import Standing
from carotid_tf.vessel.sides import SIDES

SCANS, REPEATS = 1000, 5
FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
ACTIONS = {
    "sort by name": "document.querySelector('th[data-sort=scan]').click()",
    "sort by a measure": "document.querySelector('thead tr + tr th').click()",
    "filter": "filter.value = 'sub-1'; filter.dispatchEvent(new Event('input'))",
}
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def write_list(path: Path) -> Path:
    random, scans = np.random.default_rng(0), []
    for number in range(SCANS):
        measures = {
            side: {name: random.normal(5, 0.5) for name in ("expected_dice", *PANEL.listed)} for side in SIDES
        }
        standing = Standing(f"m{number}", False, Rating(), {"Flags": ["left_bridged"] * (number % 5 == 0)})
        scans.append(Listed(f"sub-{number}", path, standing, Entry(str(number), True, measures)))
    return write_page("cohort.html", path, report=describe_list(scans, []) | {"table": None})


def cpu_ms(session: CDPSession) -> float:
    """That of the page's own thread: script, layout and painting."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page(
            offline=True
        )
        page.goto(write_list(Path(folder, "index.html")).as_uri(), timeout=0)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        for name, action in ACTIONS.items():
            clock_ms = [cpu_ms(session)]
            for _ in range(REPEATS):
                page.evaluate(f"() => {{ {action}; return {PAINTED} }}")
                clock_ms.append(cpu_ms(session))
            print(f"{name}: {median(np.diff(clock_ms)):.0f} CPU ms")


if __name__ == "__main__":
    main()

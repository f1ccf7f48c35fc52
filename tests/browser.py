"""Headless Chromium. `python tests/browser.py REPORT.html OUT.png` takes a report's picture."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

CHROMIUM = os.environ.get("CHROMIUM", shutil.which("chromium") or shutil.which("chromium-browser"))
_NO_CONNECTIONS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Or it still looks up its maker's hosts. The tests' own servers are on loopback.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=_NO_CONNECTIONS)


if __name__ == "__main__":
    report, picture = sys.argv[1:]
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 960, "height": 720}, device_scale_factor=2)
        page.goto(Path(report).resolve().as_uri())
        # Down to the end of the first chart, however many sources that has.
        first = page.locator("section").first.bounding_box()
        area = {"x": 0, "y": 0, "width": 960, "height": first["y"] + first["height"] + 32}
        page.screenshot(path=picture, clip=area, full_page=True)

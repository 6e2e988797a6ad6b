"""Headless Chromium with no network, for the benchmark and the tests of the pages."""

import os
import pathlib
import shutil
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

SETTLED = """
const done = arguments[0];
(function wait() {
  const isSettled = document.body.dataset.ready && document.body.ariaBusy !== 'true';
  requestAnimationFrame(() => setTimeout(isSettled ? done : wait));
})();
"""


def start_browser(keeps_logs: bool = False) -> Any:
    options = webdriver.ChromeOptions()
    for flag in ["--headless=new", "--window-size=1280,1000", "--disable-dev-shm-usage",
                 "--disable-gpu", "--disable-background-networking", "--disable-component-update",
                 "--disable-smooth-scrolling", "--host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root with it.
    if keeps_logs:
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    browser.set_script_timeout(60)
    return browser


def settle(browser: Any) -> None:
    """Waits until every panel shows the selection."""
    browser.execute_async_script(SETTLED)


def open_page(browser: Any, page: pathlib.Path, fragment: str = "") -> None:
    browser.get("about:blank")
    browser.get(page.as_uri() + fragment)
    settle(browser)

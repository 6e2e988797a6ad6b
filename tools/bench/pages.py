"""Measures the size of pages, and how soon they are ready and follow a pick. docs/pages.md has the
method."""

import pathlib
import random
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

from browser import open_page, settle, start_browser
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

MB = 2**20
REAL = pathlib.Path(__file__).parents[2] / "traces" / "real"
MOST_PICK_MS = 100
# Each click gives the time until the frame that shows it, and until the last panel has followed.
TIME_PICKS = """
window.picks = [];
addEventListener('click', () => {
  const start = performance.now();
  const times = [];
  (function nextFrame() {
    requestAnimationFrame(() => setTimeout(() => {
      times.push(performance.now() - start);
      if (document.body.ariaBusy === 'true') nextFrame();
      else picks.push([times[0], times.at(-1)]);
    }));
  })();
}, true);
"""


def write_random_trace(path: pathlib.Path, events: int, live: int) -> None:
    """Sizes, stacks and lifetimes are all random, which is the worst case for a page's size."""
    chance = random.Random(1)
    held: list[int] = []
    with path.open("w") as file:
        for request in range((events + live) // 2):
            if request % 5000 == 0:
                file.write(f'{{"op":"mark","name":"step {request // 5000}"}}\n')
            site = chance.randrange(2000)
            file.write(f'{{"op":"alloc","id":{request},'
                       f'"size":{64 * int(2 ** chance.uniform(0, 17))},"tag":"op{site % 9}",'
                       f'"stack":["f{site} (a.py:{site})","g{site % 30} (b.py:1)","main"]}}\n')
            held.append(request)
            if len(held) > live:
                place = chance.randrange(len(held))
                held[place], held[-1] = held[-1], held[place]
                file.write(f'{{"op":"return","id":{held.pop()}}}\n')


def measure(browser: Any, page: pathlib.Path) -> tuple[float, float, float]:
    """Returns the median milliseconds until the page is ready, shows a pick, and has all of it."""
    readies = []
    for _ in range(5):
        open_page(browser, page)
        readies.append(float(browser.execute_script("return document.body.dataset.ready")))
    plot = browser.find_element(By.CSS_SELECTOR, ".open [data-panel=tags] .plot")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", plot)
    browser.execute_script(TIME_PICKS)
    for x in range(-450, 550, 50):
        ActionChains(browser, duration=0).move_to_element_with_offset(plot, x, 0).click().perform()
        settle(browser)
        time.sleep(0.1)
    shown, whole = zip(*browser.execute_script("return picks"))
    return statistics.median(readies), statistics.median(shown), statistics.median(whole)


def main(vkpool: str) -> int:
    browser = start_browser()
    missed = False
    print("| page | MB | ready, ms | a pick is shown, ms | every panel has it, ms |")
    print("| --- | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as name, browser:
        folder = pathlib.Path(name)
        two = ["-p", "tlsf", "-p", "adaptive"]
        cases: list[tuple[str, list[Any], int]] = [
            ("`profile` of gpt2-decode", ["profile", REAL / "gpt2-decode.json", *two], 0),
            ("`compare` of gpt2-decode", ["compare", REAL / "gpt2-decode.json"], 0),
            ("`compare` of all six in traces/real", ["compare", REAL], 0)]
        cases += [(f"`profile` of 10 million events, {live:,} live",
                   ["profile", folder / "long.jsonl", "--no-suggestions", *two], live)
                  for live in [100, 1000, 100_000]]
        for title, arguments, live in cases:
            if live:
                write_random_trace(folder / "long.jsonl", 10_000_000, live)
            page = folder / "page.html"
            subprocess.run([vkpool, *arguments, "-o", page], check=True)
            size = page.stat().st_size / MB
            ready, shown, whole = measure(browser, page)
            most_mb, most_ready = (10, 2000) if live else (2, 1000)
            is_met = size < most_mb and ready <= most_ready and shown <= MOST_PICK_MS
            missed = missed or not is_met
            print(f"| {title} | {size:.1f} | {ready:,.0f} | {shown:.0f} | {whole:.0f} |"
                  + ("" if is_met else " MISSED"), flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

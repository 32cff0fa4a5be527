"""How soon the workbench answers, on the demo: `python benchmarks/workbench.py`.

It drives Chromium against the real server. Each time is taken in the page, from the key going down
to the answer being there. No value is tried twice, so none of the sounds is an earlier run's.
"""

import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

ITERATIONS = (1, 2, 3, 4, 5, 7, 8, 9, 10, 11)  # around the 6 that it has
LATE_BLOCK = ("separate", "separate.chorus", "separate.chorus.refine")  # and the way to it
SOUND = "document.querySelector('.side-b audio')"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def seconds_until(page: Page, key: str, condition: str) -> float:
    page.evaluate(
        f"""() => addEventListener("keydown", (down) => {{
          window.took = null;
          const look = () => ({condition})
            ? (window.took = performance.now() - down.timeStamp) : setTimeout(look, 5);
          look();
        }}, {{once: true, capture: true}})"""
    )
    page.keyboard.press(key)
    return float(page.wait_for_function("window.took", polling=100).json_value()) / 1000


def new_sounds(page: Page) -> Iterator[float]:
    for name in LATE_BLOCK:
        page.locator(f'.picture [data-block="{name}"]').dblclick()
    page.locator(".inspector h2", has_text=LATE_BLOCK[-1]).wait_for()
    for iterations in ITERATIONS:
        page.get_by_label("iterations").fill(str(iterations))
        page.evaluate(f"void (window.old = {SOUND})")
        yield seconds_until(page, "Enter", f"{SOUND} !== old && {SOUND}.readyState > 2")


def faults(page: Page) -> Iterator[float]:
    page.get_by_role("button", name="demo", exact=True).click()
    page.locator(".cm-line", has_text="demo_speech").click()
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    shown = "['.faults p', '.cm-line.fault', '.faulty'].every((s) => document.querySelector(s))"
    for _ in ITERATIONS:
        yield seconds_until(page, "x", shown)
        page.keyboard.press("Backspace")
        page.locator(".faults p").wait_for(state="detached")


def main() -> None:
    command = [sys.executable, "-m", "flowbss", "edit", "demo", "--no-browser"]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=QUIET
            )
            page = browser.new_page(viewport={"width": 1440, "height": 810})
            page.set_default_timeout(120_000)
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            page.locator(".side-b .track").first.wait_for()
            for name, tries in [("the new sound is ready", new_sounds), ("a fault shows", faults)]:
                times = list(tries(page))
                print(f"{name}: median {statistics.median(times):.2f} s, most {max(times):.2f} s")
            page.keyboard.press("Control+s")
            page.get_by_text("saved", exact=True).wait_for()
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

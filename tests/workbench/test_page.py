"""The page in Chromium, against one real server."""

import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from difflib import ndiff
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
import pytest
import soundfile as sf
from playwright.sync_api import expect

from flowbss.blocks import DemoSpeech

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")

GRAPH = """\
# A panned mix.
inputs: {mixture: Signal}
blocks:
  mix:   {type: matrix_mixer, in: mixture, matrix: [[1, 0.6], [0.5, 1]]}
  unmix: {type: fastica, in: mix}   # the method
  scale: {type: project_back, in: unmix}
  wait:  {type: dawdle, in: scale}
  score: {type: bss_eval, in: {estimate: wait, reference: mix.images}, taps: 1}
outputs: {sources: wait}
"""
PLUGIN = """\
import time
from flowbss import Block, Context, Signal

class Dawdle(Block):
    steps: int = 0

    def run(self, signal: Signal, context: Context) -> Signal:
        if self.steps < 0:
            raise RuntimeError("<img src=x onerror=alert(1)>")
        for _ in context.progress(self.steps):
            time.sleep(0.05)
        return signal
"""
PLAYING = "current && !current.paused && current.closest('.side-%s') && current.currentTime"
HOLD_STILL = "(all) => all.forEach((audio) => (audio.playbackRate = 0))"


class Server(NamedTuple):
    address: str
    file: Path
    process: psutil.Process


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbench")
    (folder / "g.yaml").write_text(GRAPH)
    (folder / "dawdle.py").write_text(PLUGIN)
    sf.write(folder / "a.wav", DemoSpeech(rate=8000, duration=10)().data.T, 8000, "FLOAT")
    arguments = ["edit", "g.yaml", "a.wav", "--plugin", "dawdle.py", "--no-browser"]
    command = [sys.executable, "-m", "flowbss", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heeds_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # also under nohup
    with subprocess.Popen(command, cwd=folder, preexec_fn=heeds_hangups, **pipes) as process:
        try:
            address = re.search(r"http\S+", process.stdout.readline())[0]
            yield Server(address, folder / "g.yaml", psutil.Process(process.pid))
        finally:
            process.send_signal(signal.SIGHUP)  # as when its terminal is closed
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def tab(browser, server):
    """The page may ask nothing of another server, and log no error."""
    expect.set_options(timeout=60_000)
    tab, trouble = browser.new_page(viewport={"width": 1366, "height": 768}), []
    tab.set_default_timeout(60_000)
    inside = ("data:", server.address)
    tab.on("request", lambda sent: sent.url.startswith(inside) or trouble.append(sent.url))
    for event in ("pageerror", "console", "dialog"):
        tab.on(event, lambda what: trouble.append(str(what)))
    tab.goto(server.address)
    yield tab
    tab.close()
    assert trouble == []


@pytest.fixture
def page(tab, server):
    """With the graph as it began, saved and run."""
    tab.locator(".cm-content").fill(GRAPH + "#")  # or the last test's "saved" would pass for ours
    expect(tab.locator(".state")).to_have_text("not saved")
    tab.locator(".cm-content").fill(GRAPH)
    tab.keyboard.press("Control+s")
    tab.keyboard.press("Control+Enter")
    expect(tab.locator(".state")).to_have_text("saved")
    expect(tab.locator(".status")).to_contain_text("Ran")
    tab.locator(".picture .output").click()
    return tab


def block(page, name):
    return page.locator(f'.picture [data-block="{name}"]')


def fill(page, name, parameter, text):
    block(page, name).click()
    expect(page.locator(".inspector h2")).to_have_text(name)
    page.get_by_label(parameter, exact=True).fill(text)
    page.keyboard.press("Enter")


def pick(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.keyboard.press("Control+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def saved_changes(page, server):
    expect(page.locator(".state")).to_have_text("not saved")
    press(page, "Save")
    expect(page.locator(".state")).to_have_text("saved")
    lines = ndiff(GRAPH.splitlines(), server.file.read_text().splitlines())
    return [line for line in lines if line[0] in "+-"]


def test_a_parameter_in_the_form_is_one_line_of_the_file(page, server):
    fill(page, "unmix", "iterations", "50")
    expect(block(page, "unmix").locator(".setting")).to_have_text("iterations: 50")
    expect(page.locator(".status")).to_contain_text("reused 1")
    assert saved_changes(page, server) == [
        "-   unmix: {type: fastica, in: mix}   # the method",
        "+   unmix: {type: fastica, in: mix, iterations: 50}  # the method",
    ]
    press(page, "Undo")
    expect(page.get_by_label("iterations")).to_have_value("")
    expect(page.locator(".cm-content")).not_to_contain_text("iterations")


def test_the_keys_undo_what_was_entered_while_the_cursor_is_still_in_its_field(page):
    fill(page, "score", "taps", "lots")
    expect(page.locator(".cm-line.fault")).to_contain_text("taps: lots")
    page.keyboard.press("Control+z")
    expect(page.locator(".cm-line.chosen:not(.fault)")).to_contain_text("taps: 1}")
    expect(page.get_by_label("taps")).to_have_value("1")
    page.keyboard.press("Control+Shift+z")
    expect(page.get_by_label("taps")).to_have_value("lots")
    page.reload()
    expect(page.locator(".cm-line.fault")).to_contain_text("taps: lots")


@contextmanager
def slow_tab(browser, server):
    """Another tab, and the messages from the server that it has not been given yet."""
    held = []

    def hold(socket):
        socket.connect_to_server().on_message(lambda text: held.append((socket, text)))

    with browser.new_page() as tab:
        tab.set_default_timeout(60_000)
        tab.route_web_socket(re.compile("socket.io"), hold)
        tab.goto(server.address)
        yield tab, held


def deliver(tab, held, until):
    """Pass messages on one at a time, and stop at the first that brings about `until`."""
    deadline = time.monotonic() + 60
    while not until():
        assert time.monotonic() < deadline, "gave up waiting"
        if held:
            socket, text = held.pop(0)
            socket.send(text)
        tab.wait_for_timeout(10)


def test_a_slow_connection_loses_no_keystroke(page, browser, server):
    with slow_tab(browser, server) as (tab, held):
        tab.locator(".cm-content").press("Control+End")
        tab.keyboard.type("# typed early", delay=3)
        tab.keyboard.press("Control+s")
        deliver(tab, held, until=lambda: "#" in server.file.read_text().removeprefix(GRAPH))
        assert server.file.read_text() == GRAPH + "# typed early"

        deliver(tab, held, until=block(tab, "score").count)
        block(tab, "score").click()
        deliver(tab, held, until=tab.get_by_label("taps").count)
        assert tab.get_by_label("taps").input_value() == "1"  # later, it would replace typing


def test_a_fault_shows_as_it_is_typed_and_goes_when_it_is_mended(page):
    page.locator(".cm-line", has_text="scale: {").click()
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    page.keyboard.type(", refrence: 1", delay=15)
    expect(page.locator(".faults")).to_have_text(re.compile("Line 6.*did you mean reference"))
    expect(page.locator(".cm-line.fault")).to_contain_text("unmix, refrence: 1}")
    expect(page.locator(".picture .faulty .name")).to_have_text("scale")
    page.keyboard.type(": ")
    expect(page.locator(".faults")).to_contain_text("not valid YAML")
    expect(page.locator(".picture.stale [data-block]")).to_have_count(5)
    for _ in "rence: 1: ":
        page.keyboard.press("Backspace")
    page.keyboard.type("erence: 1")
    expect(block(page, "scale").locator(".setting")).to_have_text("reference: 1")
    expect(page.locator(".faults p, .cm-line.fault, .faulty")).to_have_count(0)
    page.reload()
    expect(page.locator(".cm-content")).to_contain_text("unmix, reference: 1}")


def test_blocks_are_inserted_swapped_rewired_and_removed(page, server):
    page.get_by_label("Insert a block").click()
    expect(page.locator(".q-menu")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    expect(page.locator(".q-menu")).to_be_hidden()
    pick(page, "Insert a block", "center")
    expect(page.locator(".inspector h2")).to_have_text("center")
    pick(page, "Type", "gain")
    expect(block(page, "center")).to_contain_text("gain")
    pick(page, "Input signal", "unmix")
    expect(page.locator(".cm-content")).to_contain_text("gain, in: unmix")
    block(page, "wait").click()
    expect(page.locator(".inspector h2")).to_have_text("wait")
    press(page, "Remove")
    expect(block(page, "wait")).to_have_count(0)
    assert [line for line in saved_changes(page, server) if line[0] == "+"] == [
        "+   center: {type: gain, in: unmix}",
        "+   score: {type: bss_eval, in: {estimate: center, reference: mix.images}, taps: 1}",
        "+ outputs: {sources: center}",
    ]


def test_another_editors_change_appears_beside_what_was_typed(page, server):
    fill(page, "score", "taps", "2")
    expect(page.locator(".state")).to_have_text("not saved")
    server.file.write_text(GRAPH.replace("fastica", "sobi"))
    expect(block(page, "unmix")).to_contain_text("sobi")
    expect(block(page, "unmix").locator(".time")).to_be_visible()  # it ran unasked
    saved_changes(page, server)
    assert server.file.read_text() == GRAPH.replace("fastica", "sobi").replace("s: 1", "s: 2")


def test_a_wire_is_heard_and_two_runs_are_compared_as_they_play(page):
    page.locator('.label[data-wire="mix.images"]').click()
    expect(page.locator(".listening .title")).to_contain_text("Images")
    page.locator(".picture .output").click()
    press(page, "Keep as A")
    block(page, "unmix").click()
    expect(page.locator(".inspector h2")).to_have_text("unmix")
    press(page, "Remove")
    scores = page.locator(".outcome-of-run tr", has_text=re.compile(r"^\s*sir\d")).locator("td")
    expect(scores.last).to_contain_text(re.compile(r"^-\d"))
    kept, now, change = map(float, scores.all_inner_texts()[1:])
    assert (kept > 25, now < 8, change) == (True, True, pytest.approx(now - kept, abs=0.02))

    sounds = "[...document.querySelectorAll('.side audio')].map((audio) => audio.src)"
    page.wait_for_function(f"new Set({sounds}).size === 4")
    page.locator(".side audio").evaluate_all(HOLD_STILL)  # or on a busy machine they would end
    page.locator(".side-b .spectrogram").last.click(position={"x": 70, "y": 20})
    began = page.wait_for_function(PLAYING % "b").json_value()
    press(page, "A")
    assert page.wait_for_function(PLAYING % "a").json_value() >= began > 2
    assert page.evaluate("current.dataset.row") == "1"
    press(page, "Drop A")
    expect(page.locator(".side-b .track").first).to_be_visible()


def test_a_run_shows_its_progress_and_can_be_cancelled_and_may_fail(page):
    fill(page, "wait", "steps", "100000")
    expect(page.locator(".picture .running .name")).to_have_text("wait")
    page.get_by_label("steps").fill("-")  # half typed, while the page changes
    page.get_by_role("button", name="Cancel").dispatch_event("click")
    expect(page.locator(".status")).to_have_text("Changed since the last run")
    page.keyboard.type("1\n")
    expect(page.locator(".faults")).to_contain_text("wait: RuntimeError: <img src=x onerror")
    expect(page.locator(".picture .faulty .name")).to_have_text("wait")
    page.locator('.label[data-wire="mix.images"]').click()
    expect(page.locator(".side-b .track")).to_have_count(2)


def test_a_stretch_is_picked_and_the_command_is_for_the_whole_file(page):
    for typed, seconds in [("4", 4), ("0:10", 10)]:
        page.get_by_label("Duration").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator(".side-b")).to_contain_text(f"2 sources, {seconds}.0 s")
    press(page, "Command")
    expect(page.locator(".command pre")).to_have_text(
        "flowbss separate a.wav --method g.yaml --plugin dawdle.py -o out"
    )
    page.keyboard.press("Escape")
    expect(page.locator(".command")).to_be_hidden()


def test_names_stay_text(page):
    name = "</script><img src=x onerror=alert(1)>${alert(2)}"
    page.locator(".cm-content").fill(
        f"description: '{name}'\nparams: {{'{name}': 1}}\n"
        f"blocks: {{'{name}': {{type: '{name}', '{name}': '{name}'}}}}"
    )
    expect(page.locator(".faults")).to_contain_text(name)
    page.reload()
    expect(page.locator(".inspector .summary")).to_have_text(name)
    page.locator(".picture [data-block]").click()
    expect(page.locator(".inspector h2")).to_have_text(name)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_only_the_printed_address_is_served_and_only_on_loopback(server):
    address = urlsplit(server.address)
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
        "Sec-WebSocket-Version": "13",
    }

    def status(path, **headers):
        connection = HTTPConnection(address.netloc)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            return response.status

    socket = "_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    own, other = f"http://{address.netloc}", f"http://127.0.0.1:{address.port + 1}"
    assert status(address.path) == 200
    assert status(address.path + socket, Origin=own, **upgrade) == 101
    assert {
        status("/"),
        status(address.path[:-2] + "/"),
        status("/%C3%A9/"),
        status(f"/{socket}", Origin=own, **upgrade),
        status(address.path, Origin=other),
        status(address.path + socket, Origin=other, **upgrade),
        status(address.path, Host=f"example.org:{address.port}"),
    } == {403}
    assert status(f"{address.path}g.yaml") == status(f"{address.path}../g.yaml") == 404
    listening = [c.laddr for c in server.process.net_connections() if c.status == "LISTEN"]
    assert listening == [("127.0.0.1", address.port)]

"""How soon the workbench answers an edit of a 200-node graph, beside the library's own time.

It drives the real page in headless Chromium, so it needs Playwright and `chromium` on the path.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import whyfore as wf
from benchmarks.harness import Results, duration
from whyfore.graph.adjustment import check_adjustment
from whyfore.graph.paths import paths
from whyfore.web.reasons import open_paths, some_instruments

NODES, DEGREE, EDITS = 200, 3, 11

# From the key press to the frame that shows the new answer in `target`.
TIMED_EDIT = """([target, key, undo]) => new Promise((done) => {
  const element = document.getElementById(target);
  const start = performance.now();
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  }).observe(element, { childList: true });
  const press = new KeyboardEvent("keydown", { key, ctrlKey: undo, bubbles: true });
  document.getElementById("canvas").dispatchEvent(press);
})"""
PICTURE = "document.getElementById('canvas')._cyreg.cy"
# Moves the held node on every frame, and gives the time between frames.
TIMED_DRAG = """async ([x, y]) => {
  const times = [];
  for (let frame = 0; frame < 150; frame++) {
    const place = { clientX: x + frame, clientY: y + 40 * Math.sin(frame / 9), bubbles: true };
    document.querySelector("#canvas canvas").dispatchEvent(new MouseEvent("mousemove", place));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, frame) => time - times[frame]);
}"""


def question():
    """A random DAG, with a well-connected treatment and the deepest outcome below it."""
    graph = wf.simulate(NODES, degree=DEGREE, seed=1).graph
    x = max(graph.nodes, key=lambda v: len(graph.ancestors(v)) * len(graph.descendants(v)))
    y = max(graph.descendants(x), key=lambda v: (len(graph.ancestors(v)), v))
    return graph.marking(exposure=x, outcome=y), x, y


def library_seconds(text, *answers):
    """To parse the graph and give these answers, as the page shows them."""
    times = []
    for _ in range(EDITS):
        start, graph = time.perf_counter(), wf.Graph(text)
        for answer in answers:
            answer(graph)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def settled(page):
    page.wait_for_timeout(60)
    page.locator("[aria-busy=true]").first.wait_for(state="detached")


def page_seconds(page, target, element, key):
    """Choose an element and press a key, then undo that; the median over all those edits."""
    times = []
    for _ in range(EDITS // 2):
        page.evaluate(
            "id => import(`${location.pathname}static/js/canvas/choice.js`).then(m => "
            "m.choose(id))",
            element,
        )
        for press in ([key, False], ["z", True]):
            settled(page)
            times.append(page.evaluate(TIMED_EDIT, [target, *press]) / 1000)
    return statistics.median(times)


def edit_rows(page, graph, x, y):
    def explained(g):
        listed = [*islice(paths(g, x, y), 5), *islice(open_paths(g), 10)]
        return wf.separated(g, x, y), check_adjustment(g), listed

    def sets(g):
        return [list(islice(wf.adjustment_sets(g, kind=k), 13)) for k in ("minimal", "optimal")]

    def detours(g):
        return some_instruments(g), list(islice(wf.frontdoor_sets(g), 4))

    def identified(g):
        return wf.identify(g, f"P({y} | do({x}))").typeset()

    parent = graph.parents(x)[0]
    node, edge = f"node {parent}", json.dumps([parent, "->", x], separators=(",", ":"))
    for label, tab, edit, answers in [
        ("adjust for a node: paths", "See why", ("paths", node, "a"), [explained]),
        ("delete an edge: paths", "See why", ("paths", edge, "Delete"), [explained]),
        ("the same: adjustment sets", "See why", ("sets", edge, "Delete"), [explained, sets]),
        (
            "the same: instruments",
            "See why",
            ("detours", edge, "Delete"),
            [explained, sets, detours],
        ),
        ("the same: formula and steps", "Ask", ("answer", edge, "Delete"), [identified]),
    ]:
        page.get_by_role("tab", name=tab).click()
        if tab == "Ask":
            page.get_by_label("Query").fill(f"P({y} | do({x}))")
        ours, own = page_seconds(page, *edit), library_seconds(str(graph), *answers)
        yield [label, duration(ours), duration(own)]


def drag_frames(page, name):
    page.get_by_role("tab", name="Draw").click()
    settled(page)
    place = f"{PICTURE}.getElementById('node {name}').renderedPosition()"
    before, stage = page.evaluate(place), page.locator("#canvas").bounding_box()
    start = [stage["x"] + before["x"], stage["y"] + before["y"]]
    page.mouse.move(*start)
    page.mouse.down()
    frames = page.evaluate(TIMED_DRAG, start)
    assert page.evaluate(place)["x"] > before["x"] + 100, "the node did not follow the pointer"
    page.mouse.up()
    return sorted(frame / 1000 for frame in frames)


def work_on_data(page):
    for example, action, result in [
        ("NHEFS", "Estimate", "estimate"),
        ("Sachs", "Learn", "learned"),
    ]:
        page.get_by_role("button", name="Examples").click()
        page.locator("#header").get_by_role("button", name=example).click()
        page.locator("#hint", has_text=example).wait_for()
        page.get_by_role("button", name=action, exact=True).click()
        page.locator(f"#{result} table").wait_for(timeout=120_000)


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return f"{int(status.split('VmHWM:')[1].split()[0]) / 1024:.0f} MB"


def run():
    from playwright.sync_api import sync_playwright

    graph, x, y = question()
    command = [sys.executable, "-m", "whyfore", "serve", str(graph), "--port", "0", "--no-browser"]
    with (
        TemporaryDirectory() as store,
        subprocess.Popen([*command, "--store", store], stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            with sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.goto(server.stdout.readline().split()[-1])
                page.get_by_text(f"{NODES} nodes").wait_for()
                edits = list(edit_rows(page, graph, x, y))
                frames, drawing = drag_frames(page, x), peak_megabytes(server)
                work_on_data(page)
                costs = [
                    [
                        "time between frames while dragging, median",
                        duration(statistics.median(frames)),
                    ],
                    ["the same, 95th percentile", duration(frames[int(0.95 * len(frames))])],
                    ["the server's peak memory after all those edits", drawing],
                    ["and after estimating NHEFS and learning Sachs", peak_megabytes(server)],
                ]
        finally:
            server.terminate()
    yield Results("workbench", ["edit: answer", "from key to screen", "the library alone"], edits)
    yield Results("workbench_costs", ["measure", "result"], costs)

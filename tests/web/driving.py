"""Starting a workbench, and working its page as a user does."""

import json
import runpy
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from whyfore.graph.formats.files import parse_graph

LONG = 300_000  # ms; a first run compiles
_PICTURE = "document.getElementById('canvas')._cyreg.cy"


@contextmanager
def serving(*arguments, store=None, port=0, **options):
    """Gives the address and the process of `whyfore serve`. By default its store is new."""
    pytest.importorskip("starlette", reason="the extra `web` is not installed")
    command = [sys.executable, "-m", "whyfore", "serve", *map(str, arguments), "--port", str(port)]
    with (
        TemporaryDirectory() as new,
        subprocess.Popen(
            [*command, "--store", store or new, "--no-browser", "--json"],
            stdout=subprocess.PIPE,
            text=True,
            **options,
        ) as process,
    ):
        try:
            lines = []
            for line in process.stdout:
                lines.append(line)
                if line.startswith("}"):
                    break
            yield json.loads("".join(lines))["url"], process
        finally:
            process.terminate()


class Server:
    """A workbench that is stopped and started again, on one store."""

    def __init__(self, store, *arguments):
        self._store, self._arguments, self._stack = store, arguments, ExitStack()
        self.url = None

    def start(self, same_port=True):
        port = urlsplit(self.url).port if same_port and self.url else 0
        self.url, _ = self._stack.enter_context(
            serving(*self._arguments, store=self._store, port=port)
        )
        return self.url

    def stop(self):
        self._stack.close()


def triangle(names="ABC", rows=1500):
    """The first column causes the other two, and the second adds twice itself to the third."""
    a, b, c = np.random.default_rng(0).normal(size=(3, rows))
    return pd.DataFrame(dict(zip(names, [a, a + b, a + 2 * (a + b) + c]))).round(4)


def eventually(read, expected, seconds=20):
    """Wait until `read()` gives what is expected."""
    deadline = time.monotonic() + seconds
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.04)
    assert found == expected


class Bench:
    def __init__(self, page):
        self.page = page
        self.editor = page.get_by_label("The graph as text")
        self.query = page.get_by_role("combobox", name="Query")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def ready(self):
        self.page.get_by_role("tab", selected=True).wait_for()
        return self

    def saved(self):
        self.page.locator("body[data-saved=true]").wait_for()

    def reload(self):
        self.page.reload()
        self.ready()

    def go_on_at(self, url):
        """From a page whose server has stopped, to another launch."""
        self.page.get_by_label("New address").fill(url)
        with self.page.expect_navigation():
            self.button("Go on").click()
        self.ready()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def menu(self, name, item):
        self.button(name).click()
        self.page.locator(".menu .popup:visible button", has_text=item).first.click()

    def example(self, title):
        self.menu("Examples", title)
        self.page.locator("#hint", has_text=title).wait_for()

    def write(self, text):
        self.tab("Draw")
        self.editor.fill(text)
        self.shows(text)

    def tick(self, column):
        """Leave a column out, or take it back."""
        self.tab("Data")
        self.page.locator("details:has(fieldset)").evaluate("folded => folded.open = true")
        self.page.get_by_role("checkbox", name=column, exact=True).click()

    def learn(self):
        self.page.locator("#audit table").wait_for()
        self.tab("Discover")
        self.page.get_by_label("Method", exact=True).select_option("pc")
        self.page.get_by_label("Resamples").fill("4")
        self.button("Learn").click()
        self.page.locator("#learned:not(.stale) table").wait_for(timeout=LONG)

    def estimate(self):
        self.tab("Estimate")
        self.button("Estimate").click()
        self.page.locator("#estimate:not(.stale) .card").wait_for(timeout=LONG)
        return self.page.locator("#estimate")

    def reproduced(self, folder, monkeypatch):
        """The analysis that the downloaded code makes, when run beside its table."""
        name, code = self.downloaded(self.button("Python code").click)
        (folder / name).write_bytes(code)
        monkeypatch.chdir(folder)
        return runpy.run_path(name)["answer"]

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def shows(self, text):
        """Wait until the picture has the nodes and edges of this graph."""
        wanted = parse_graph(text)
        eventually(self.pictured, wanted.marking(latent=(), selected=()))

    def pictured(self):
        nodes = self.page.evaluate(f"{_PICTURE}.nodes().map(n => n.data('name'))")
        edges = self.page.evaluate(f"{_PICTURE}.edges().map(e => e.data('edge'))")
        return wf.Graph.from_edges(edges, nodes, kind="cyclic")

    def looking(self, look):
        """The names of the nodes, and the edges as text, that have this look."""
        named = "e => e.data('name') ?? e.data('edge').join(' ')"
        return set(self.page.evaluate(f"{_PICTURE}.elements('.{look}').map({named})"))

    def has_look(self, look, *expected):
        eventually(lambda: self.looking(look), set(expected))

    def position(self, name):
        return self.page.evaluate(f"n => {_PICTURE}.$id('node ' + n).position()", name)

    def on_stage(self, x, y):
        stage = self.page.locator("#canvas").bounding_box()
        return stage["x"] + x, stage["y"] + y

    def at(self, name):
        """Where a node is on the screen."""
        place = f"n => {_PICTURE}.$id('node ' + n).renderedPosition()"
        return self.on_stage(**self.page.evaluate(place, name))

    def click(self, name):
        self.page.mouse.click(*self.at(name))

    def click_edge(self, *edge):
        place = f"e => {_PICTURE}.$id(JSON.stringify(e)).renderedMidpoint()"
        self.page.mouse.click(*self.on_stage(**self.page.evaluate(place, list(edge))))

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def drop(self, name, text):
        files = self.page.evaluate_handle(
            "([name, text]) => { const d = new DataTransfer(); d.items.add(new File([text], name));"
            " return d; }",
            [name, text],
        )
        self.page.dispatch_event("body", "drop", {"dataTransfer": files})

    def downloaded(self, press):
        """The name and the content of the file that `press` downloads."""
        with self.page.expect_download(timeout=LONG) as download:
            press()
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()

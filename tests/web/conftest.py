"""One server and one browser for all the workbench's tests."""

import re
import secrets
import shutil

import pytest

from tests.web.driving import Bench, Server, serving

_OWN = re.compile(r"(blob:)?http://127\.0\.0\.1:\d+/")
_STOPPED = re.compile("ERR_CONNECTION|ERR_EMPTY_RESPONSE|status of 403")


@pytest.fixture(scope="session")
def address():
    with serving() as (url, _):
        yield url


@pytest.fixture(scope="session")
def client(address):
    httpx = pytest.importorskip("httpx")
    with httpx.Client(base_url=address, trust_env=False, timeout=300) as opened:
        yield opened


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        pytest.skip("the workbench's browser tests need Chromium on the path")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a tab of a new browser. It may ask no other machine, and log no error but a stop."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    faults = []

    def opened(url):
        def vet(request):
            if not _OWN.match(request.url):
                faults.append(request.url)

        page = context.new_page()
        page.on("request", vet)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: faults.append(f"a dialog opened: {dialog.message}"))
        page.on(
            "console", lambda line: line.type in ("error", "warning") and faults.append(line.text)
        )
        page.goto(url)
        return Bench(page).ready()

    yield opened
    context.close()
    assert [fault for fault in faults if not _STOPPED.search(fault)] == []


@pytest.fixture
def bench(visit, address):
    return visit(f"{address}?study={secrets.token_hex(8)}")


@pytest.fixture
def server(tmp_path):
    """Makes a `Server` with these arguments, and stops it afterwards."""
    made = []
    yield lambda *arguments: made.append(Server(tmp_path / "store", *arguments)) or made[-1]
    for each in made:
        each.stop()

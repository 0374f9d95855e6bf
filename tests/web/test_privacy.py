"""Only the account that started the workbench can use it, or read what it keeps."""

import os
import signal
import stat
import sys
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.parse import urlsplit

import pytest

from tests.web.driving import eventually


def test_nothing_is_served_without_the_secret(client, address):
    parts = urlsplit(address)
    root, secret = f"http://{parts.netloc}", parts.path.strip("/")
    assert len(secret) >= 32
    for start in "", f"/{secret[:-1]}", f"/{secret}0", "/é":
        for path in "/", "/static/js/main.js", "/api/start", "/api/upload":
            refused = client.request("POST" if "api" in path else "GET", root + start + path)
            assert refused.status_code == 403 and "whyfore serve" in refused.text
            assert secret not in refused.text
    headers = client.get("/").headers
    assert "set-cookie" not in headers and headers["referrer-policy"] == "same-origin"


@pytest.mark.skipif(os.name != "posix", reason="it reads modes and sends a signal")
def test_the_browser_gets_a_private_file_and_all_that_is_kept_is_private(tmp_path):
    psutil, httpx = pytest.importorskip("psutil"), pytest.importorskip("httpx")
    pytest.importorskip("starlette")
    browser, told, temporary = tmp_path / "browser", tmp_path / "told", tmp_path / "tmp"
    browser.write_text(f'#!/bin/sh\necho "$@" > {told}.part && mv {told}.part {told}\n')
    browser.chmod(0o700)
    temporary.mkdir()
    places = {"BROWSER": browser, "TMPDIR": temporary, "XDG_STATE_HOME": tmp_path}
    command = [sys.executable, "-m", "whyfore", "serve", "--port", "0"]
    with Popen(command, stdout=PIPE, text=True, env=os.environ | places, umask=0) as process:
        try:
            url = process.stdout.readline().split()[-1]
            eventually(told.exists, True)
            redirect = Path(told.read_text().strip().removeprefix("file://"))
            assert url in redirect.read_text() and urlsplit(url).path not in told.read_text()

            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                client.post("api/upload?name=a.csv", content="a,b\n1,2\n")
                client.post("api/upload?name=refused.csv", content="")
                change = {"id": "a" * 16, "seen": 0, "writer": "w", "turn": 1}
                client.post("api/sync", json=change | {"changes": {"query": "P(a)"}})
            kept = [redirect, tmp_path / "whyfore", *(tmp_path / "whyfore").rglob("*")]
            assert sorted(path.suffix for path in kept if path.is_file()) == [
                ".csv",
                ".html",
                ".json",
            ]
            assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in kept)
            sockets = psutil.Process(process.pid).net_connections()
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert list(temporary.iterdir()) == []

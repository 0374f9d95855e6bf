"""The server without a browser: its guards, its command, and the answers that it adds."""

import itertools
import json
import math
import signal
import socket
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest

import whyfore as wf
from tests.web.driving import triangle
from whyfore.cli import serve_command
from whyfore.cli.app import main


def call(client, name, /, **fields):
    return client.post(f"/api/{name}", json=fields).json()


def ended(client, job):
    deadline = time.monotonic() + 300
    while job["ended"] is None and time.monotonic() < deadline:
        time.sleep(0.05)
        job = call(client, "progress", key=job["key"])
    return job["ended"]


def test_a_plain_get_gives_the_page_under_a_strict_policy(client):
    page = client.get("/")
    assert page.status_code == 200 and "<title>Whyfore" in page.text
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "*" not in policy
    assert client.get("/static/js/main.js").headers["content-type"].startswith("text/javascript")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "127.0.0.1.example.com"},
        {"Host": "localhost:80@example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/start", json={}, headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("path", "header", "status", "words"),
    [
        ("/api/upload", ("Content-Length", 200 * 2**20 + 1), 413, "200 MB"),
        ("/api/text", ("Content-Length", 8 * 2**20 + 1), 413, "8 MB"),
        ("/api/upload", ("Transfer-Encoding", "chunked"), 411, "state its size"),
    ],
)
def test_an_upload_is_refused_before_any_of_it_is_sent(address, path, header, status, words):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=30)
    connection.putrequest("POST", urlsplit(address).path + path[1:])
    connection.putheader(*header)
    connection.endheaders()
    response = connection.getresponse()
    assert response.status == status and words in response.read().decode()


def test_no_request_reaches_a_file_by_its_path(client, tmp_path):
    table, graph = tmp_path / "private.csv", tmp_path / "private.dag"
    table.write_text("salary,age\n1,2\n")
    graph.write_text("salary -> age")
    answers = [
        call(client, "audit", table={"key": str(table), "name": "t.csv"}),
        call(client, "example", key=str(table)),
        call(client, "download/table", table={"key": str(table), "name": "t.csv"}),
        call(client, "load", id=str(graph)),
        call(client, "text", text=str(graph)),
        call(client, "implications", source=str(graph)),
    ]
    assert all("error" in answer and "salary" not in answer["error"] for answer in answers)
    assert client.get("/static/%2e%2e/app.py").status_code == 404

    handed = client.post("/api/upload", params={"name": str(table)}, content="a,b\n1,2\n").json()
    assert handed["table"]["header"] == ["a", "b"] and table.read_text().startswith("salary")


def test_malformed_requests_get_a_sentence_and_never_a_fault(client):
    assert client.post("/api/text", content="[" * 100_000).status_code == 400
    good = {"source": "X -> Y", "query": "P(Y)", "text": "X", "kind": "exp", "view": "moral"}
    good |= {"weights": [[0]], "positions": {}, "experiments": [], "graph": {}, "key": "x"}
    good |= {"table": call(client, "example", key="simpson")["table"], "group": "search"}
    good |= {"id": "f" * 16, "seen": 0, "writer": "w", "turn": 1, "changes": {}, "name": "s"}
    takes = {
        "text": ["text", "positions"],
        "picture": ["graph"],
        "derived": ["source", "view", "positions"],
        "paths": ["source"],
        "detours": ["source"],
        "answer": ["query", "experiments", "binary"],
        "meter": ["weights", "kind"],
        "progress": ["key"],
        "audit": ["table"],
        "offered": ["table", "search", "group"],
        "script": ["table", "search", "knowledge", "learning", "estimating"],
        "sync": ["id", "changes"],
        "migrate": ["kept"],
        "study": ["content"],
    }
    odd = [None, 1, "", "\ud800", [], [[]], [None], [[1, "a"]], {"X": [None, 1], "nodes": [1]}]
    for name, keys in takes.items():
        for key, value in itertools.product(keys, odd):
            body = json.dumps(good | {key: value})
            assert client.post(f"/api/{name}", content=body).status_code < 500, (name, key, value)


def test_a_graph_past_the_limit_is_refused(client):
    text = "\n".join(f"n{number}" for number in range(1001))
    assert "at most 1,000 nodes" in call(client, "text", text=text)["error"]


def test_every_format_is_saved_and_those_with_a_reader_open_again(client):
    drawn = call(client, "text", text="A -> B <- C; B -> D")["graph"]
    start = call(client, "start")
    for name, suffix in start["formats"].items():
        saved = client.post("/api/download/graph", json={"graph": drawn, "format": name})
        assert saved.headers["content-type"] == "application/octet-stream", saved.text
        if suffix in start["graphSuffixes"]:
            again = client.post("/api/open", params={"name": f"g{suffix}"}, content=saved.content)
            assert sorted(again.json()["graph"]["edges"]) == sorted(drawn["edges"]), name


def test_typing_keeps_known_places_and_finds_room_for_new_nodes(client):
    known = {"A": [0, 0], "B": [200, 0], "C": [100, 70]}
    places = call(client, "text", text="A -> D <- B; C -> E", positions=known)["graph"]["positions"]
    assert {name: places[name] for name in known} == known
    assert min(math.dist(a, b) for a, b in itertools.combinations(places.values(), 2)) >= 60


def test_open_paths_are_shown_however_many_paths_are_blocked(client):
    colliders = " ".join(f"C{number}" for number in range(40))
    source = f"X [exposure]; Y [outcome]; {{X Y}} -> {{{colliders}}}; X <- A <- B -> D -> Y"
    source += "; X <- E <- F -> G -> Y; X -> H -> I -> J -> Y"
    found = call(client, "paths", source=source)
    opened = {"".join(path["nodes"]) for path in found["paths"] if path["open"]}
    assert found["more"] and opened == {"XABDY", "XEFGY", "XHIJY"}


def test_a_witness_takes_in_the_hidden_nodes_that_make_it(client):
    source = "U [latent]; V [latent]; U -> {X Y}; X -> Y; V -> {X W}"
    witness = call(client, "answer", source=source, query="P(Y | do(X))")["witness"]
    assert sorted(witness["edges"]) == [["U", "->", "X"], ["U", "->", "Y"], ["X", "->", "Y"]]


@pytest.mark.parametrize("kind", ["exp", "poly", "logdet"])
def test_the_meters_terms_count_closed_walks(client, kind):
    weights = np.random.default_rng(1).uniform(-0.3, 0.3, (3, 3)) * (1 - np.eye(3))
    found = call(client, "meter", weights=weights.tolist(), kind=kind)
    for k, term in found["terms"]:
        walks = itertools.product(range(3), repeat=k)
        weight = sum(np.prod(weights[walk, np.roll(walk, -1)] ** 2) for walk in walks)
        share = {"exp": 1 / math.factorial(k), "poly": math.comb(3, k) / 3**k, "logdet": 1 / k}
        assert term == pytest.approx(weight * share[kind])
    total = sum(term for _, term in found["terms"])
    assert total == pytest.approx(wf.acyclicity(weights, kind), rel=1e-3)


@pytest.mark.parametrize(("key", "truth"), [("collider", 0.9), ("napkin", 0.6), ("treated", 0.2)])
def test_a_simulated_example_gives_its_known_answer(client, key, truth):
    example = call(client, "example", key=key)
    asked = {"source": example["document"]["source"], "query": example["query"]}
    job = call(client, "run", work="estimate", table=example["table"], **asked)
    assert float(ended(client, job)["result"]["figure"]) == pytest.approx(truth, abs=0.03)


def test_a_failed_check_that_cannot_touch_the_answer_says_so(client):
    text = "A = Normal(0, 1)\nB = Normal(A, 1)\nX = Normal(A + B, 1)\nY = Normal(X + A + B, 1)"
    rows = wf.SCM(text).sample(300, seed=0).to_csv(index=False)
    table = client.post("/api/upload", params={"name": "t.csv"}, content=rows).json()["table"]
    asked = {"source": "A -> X -> Y; A -> Y; B -> X; B -> Y", "query": "ATE(X, Y)"}
    job = call(client, "run", work="estimate", table=table, **asked)
    check = ended(client, job)["result"]["check"]
    assert check["rejected"] and check["harmless"] and "do not touch" in check["sentence"]


@pytest.mark.parametrize("method", ["pc", "fci", "granger"])
def test_a_learned_graph_is_the_same_from_a_file_and_is_the_one_estimated_on(client, method):
    rows = triangle(rows=200).to_csv(index=False)
    table = client.post("/api/upload", params={"name": "t.csv"}, content=rows).json()["table"]
    search = {"method": method, "resamples": 2, "alpha": 0.3}
    search |= {"max_lag": 1} if method == "granger" else {}
    job = call(client, "run", work="learned", table=table, search=search)
    value = ended(client, job)["result"]
    study = {"learned": {"inputs": {}, "value": value}}
    content = {"format": "whyfore-study", "version": 1, "study": study}
    opened = call(client, "study", content=content, name="s")["study"]["learned"]["value"]
    assert opened["document"] == value["document"]

    query = "E[C(t)]" if method == "granger" else "E[C]"
    asked = {"work": "estimate", "table": table, "query": query, "learning": {"search": search}}
    job = call(client, "run", source=value["document"]["source"], **asked)
    assert ended(client, job)["result"]["document"] is None
    job = call(client, "run", source="A -> B", **asked)
    assert "no longer gives the graph that is shown" in ended(client, job)["error"]


def test_cancelling_stops_the_work(client):
    table = call(client, "example", key="sachs")["table"]
    job = call(client, "run", work="learned", table=table, search={"resamples": 100_000})
    assert ended(client, call(client, "cancel", key=job["key"])) == {"cancelled": True}


def test_the_command_refuses_in_a_sentence(capsys, monkeypatch, tmp_path):
    pytest.importorskip("starlette")
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, words in [
            (["--port", str(taken.getsockname()[1])], "is in use"),
            (["--port", "70000"], "65535"),
            (["--port", "0", "--data", str(tmp_path / "none.csv")], "none.csv"),
            (["A -> ", "--port", "0"], "Syntax error"),
        ]:
            assert main(["serve", "--no-browser", "--store", str(tmp_path), *arguments]) == 2
            assert words in capsys.readouterr().err
    monkeypatch.setattr(serve_command, "find_spec", lambda _: None)
    assert main(["serve"]) == 2
    assert 'pip install ".[web]"' in capsys.readouterr().err


@pytest.mark.parametrize("role", ["causes", "proxies"])
def test_a_large_graph_lists_its_instruments_whether_or_not_they_are_ancestors(client, role):
    edges = [f"Z{n} -> X" if role == "causes" else f"W -> Z{n}" for n in range(40)]
    source = "; ".join([*edges, "W -> X -> Y; X <-> Y; X [exposure]; Y [outcome]; W [latent]"])
    found = call(client, "detours", source=source)["instruments"]
    assert found["more"] and len(found["items"]) == 12
    assert all(name[0] == "Z" and not given for name, given in found["items"])

"""Nothing is lost: by a restart, a second tab, a saved file, or an upgrade."""

import json
import random
import re
import secrets
from html import unescape
from itertools import cycle
from pathlib import Path

import pytest

import whyfore as wf
from tests.web.driving import LONG, eventually, triangle
from whyfore.graph.adjustment import check_adjustment
from whyfore.graph.formats.files import parse_graph

expect = pytest.importorskip("playwright.sync_api").expect

ROLES = "B [exposure]; C [outcome]\n"


def test_a_restart_keeps_the_edits_of_a_file_and_those_made_while_down(visit, server, tmp_path):
    (tmp_path / "g.dag").write_text("X -> Y")
    (tmp_path / "few.csv").write_text("X,Y\n1,2\n2,5\n3,5\n")
    running = server(tmp_path / "g.dag", "--data", tmp_path / "few.csv")
    old = visit(running.start())
    old.shows("X -> Y")
    old.tick("X")
    old.write("Y -> X")
    old.saved()
    running.stop()
    old.editor.fill("Y -> X -> Z")
    expect(old.page.locator("#banner")).to_contain_text("has stopped")

    new = visit(running.start())
    for bench in new, old:
        bench.page.wait_for_url(f"{running.url}*")
        bench.ready().shows("Y -> X -> Z")
    new.tab("Data")
    expect(new.page.locator("#panel")).to_contain_text("3 rows of 1 variable")
    expect(new.page.locator("#audit td b")).to_have_text(["Y"])
    new.button("Open that graph").click()
    old.shows("X -> Y")


def test_two_tabs_follow_each_other_and_a_clash_keeps_both(visit, address):
    url = f"{address}?study={secrets.token_hex(8)}"
    older, newer = visit(url), visit(url)
    newer.write("A -> B")
    older.shows("A -> B")
    for bench in older, newer:
        bench.saved()

    held = []
    older.page.route("**/api/sync", lambda route: held.append(route))
    newer.write("A -> B -> C")
    newer.saved()
    older.editor.fill("A -> Z")
    older.page.unroute("**/api/sync")
    expect(older.page.locator("#banner")).to_contain_text("goes on in a copy")
    for bench, text in (newer, "A -> B -> C"), (older, "A -> Z"):
        bench.saved()
        bench.reload()
        bench.shows(text)
    older.menu("Open", "3 nodes")
    older.shows("A -> B -> C")
    older.button("Undo").click()
    older.shows("A -> Z")


def test_a_saved_study_opens_whole_in_another_store(bench, visit, server, tmp_path):
    page, rows = bench.page, triangle(["A", "B", "C"], 300).assign(größe=range(300))
    (tmp_path / "t.csv").write_text(rows.to_csv(index=False), "utf-16")
    bench.write(ROLES + "A -> B -> C; A -> C")
    with page.expect_file_chooser() as chooser:
        bench.menu("Open", "A table")
    chooser.value.set_files(tmp_path / "t.csv")
    page.locator("#audit table").wait_for()
    bench.tick("größe")
    answer = bench.estimate().locator(".card p").inner_text()
    bench.tab("Draw")
    text, place = bench.editor.input_value(), bench.position("B")
    bench.editor.fill(text + "\nC ->")
    page.get_by_role("alert").wait_for()
    name, saved = bench.downloaded(lambda: bench.menu("Save", "The study"))

    other, content = visit(server().start()), json.loads(saved)
    study = content["study"]
    for changed, words in [
        (saved.decode()[:900], "is damaged"),
        (json.dumps(content | {"version": 2}), "newer Whyfore"),
        (json.dumps(content | {"study": study | {"experiments": 1}}), "'experiments' cannot"),
        (json.dumps(content | {"table": {"text": "A\n1\n"}}), "not the one that was saved"),
    ]:
        other.drop(name, changed)
        expect(other.page.locator("#banner")).to_contain_text(words)
    value = study["estimate"]["value"]
    value["notes"] = ["<img src=x>"]
    value["charts"] = [
        ["", [["svg", {"onload": "alert(1)"}, [["script", {}, ["alert(2)"]], ["a", {}, []]]]]]
    ]
    other.drop(name, json.dumps(content))
    expect(other.editor).to_have_value(text + "\nC ->")
    assert other.position("B") == place
    other.write(text)
    other.tab("Estimate")
    found = other.page.locator("#estimate:not(.stale)")
    expect(found.locator(".card p")).to_have_text(answer)
    expect(found).to_contain_text("<img src=x>")
    assert found.locator("img, script, a, [onload]").count() == 0
    report = other.downloaded(other.button("Report").click)[1].decode()
    assert value["figure"] in report

    other.menu("Open", "Forget this study")
    other.button("Remove it").click()
    eventually(lambda: list((tmp_path / "store" / "tables").iterdir()), [])


def test_what_the_released_page_kept_opens_whole(visit, address):
    """The storage is that of the first release, after a session in its page."""
    kept = json.loads((Path(__file__).parent / "released_storage.json").read_text())
    drawing, rows = kept["whyfore.1.drawing"], triangle(rows=200).assign(D=range(200))
    bench = visit(f"{address}?study={secrets.token_hex(8)}")
    page = bench.page
    store = "kept => Object.entries(kept).forEach(([k, v]) => localStorage[k] = JSON.stringify(v))"
    page.evaluate(store, kept)
    page.goto(address)
    expect(bench.editor).to_have_value(drawing["text"])
    expect(page.get_by_role("alert")).to_contain_text("Syntax error")
    assert bench.position("B") == {"x": 100, "y": 150}
    bench.button("Undo").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    bench.tab("Cycles")
    expect(bench.button("B → A")).to_have_attribute("aria-pressed", "true")

    bench.tab("Data")
    expect(page.get_by_role("alert")).to_contain_text("Drop it in again")
    bench.drop("triangle.csv", rows.to_csv(index=False))
    expect(page.locator("#panel")).to_contain_text("200 rows of 3 variables")
    bench.tab("Discover")
    expect(page.get_by_label("Resamples")).to_have_value("3")
    expect(bench.button("Remove Require A → B")).to_be_visible()
    expect(page.locator("#learned.stale table")).to_contain_text("A → B")
    bench.tab("Ask")
    expect(bench.button("Remove do(A)")).to_be_visible()
    bench.tab("Estimate")
    answer = kept["whyfore.1.estimate"]["ended"]["result"]["answer"]
    expect(page.locator("#estimate.stale .card p")).to_have_text(answer)
    expect(page.locator("#panel")).to_contain_text("the version of Whyfore")


class Walk:
    """Random work on the page. What is expected comes only from what the page shows."""

    TEXTS = ("A -> B -> C; A -> C", "A -> B -> C", "A -> B -> C; B <-> C", "A -> B -> C; A ->")
    QUERIES = ("ATE(B, C)", "ATE(A, C)", "ATE(A, B)")

    def __init__(self, bench, running, seed):
        self.bench, self.page, self.server = bench, bench.page, running
        self.random, self.estimates, self.same_port = random.Random(seed), 0, cycle([False, True])
        self.tables = {f"t{rows}.csv": triangle(rows=rows) for rows in (150, 200)}

    def type(self):
        self.bench.tab("Draw")
        self.bench.editor.fill(text := ROLES + self.random.choice(self.TEXTS))
        return text

    def mark(self):
        self.bench.tab("See why")
        self.bench.click("A")

    def undo(self):
        self.type()
        self.bench.button("Undo").click()

    def ask(self):
        self.bench.tab("Ask")
        self.bench.query.fill(self.random.choice(self.QUERIES))

    def design(self):
        self.bench.tab("Estimate")
        self.page.get_by_role(
            "button", name=re.compile("Randomised|As a graph"), pressed=False
        ).click()

    def drop(self):
        name = self.random.choice(list(self.tables))
        with self.page.expect_response("**/api/upload?*"):
            self.bench.drop(name, self.tables[name].to_csv(index=False))
        expect(self.page.locator("#panel")).to_contain_text(f"{len(self.tables[name])} rows")

    def estimate(self):
        self.bench.tab("Estimate")
        self.bench.query.press("Enter")
        expect(self.page.locator("progress:visible")).to_have_count(0, timeout=LONG)

    def reload(self):
        self.bench.reload()

    def restart(self):
        self.server.stop()
        text = self.type()
        self.bench.go_on_at(self.server.start(same_port=next(self.same_port)))
        expect(self.bench.editor).to_have_value(text)

    def verify(self):
        bench, page = self.bench, self.page
        bench.saved()
        bench.tab("Estimate")
        is_trial = bench.page.get_by_role("button", name="Randomised", pressed=True).count() > 0
        if is_trial:
            self.verify_estimate(adjust=[])
        bench.tab("Draw")
        try:
            graph = parse_graph(bench.editor.input_value())
        except wf.WhyforeError:
            for view in "See why", "Ask", *["Estimate"] * (not is_trial):
                bench.tab(view)
                expect(page.get_by_role("alert")).to_contain_text("Correct the graph's text")
                expect(page.locator("#panel :is(.card, .path):visible")).to_have_count(0)
            return
        bench.shows(str(graph))
        bench.tab("See why")
        verdict = check_adjustment(graph).describe().splitlines()[0]
        expect(page.locator("#paths .notice")).to_contain_text(verdict)

        bench.tab("Ask")
        query = bench.query.input_value() or bench.query.get_attribute("placeholder")
        found = wf.identify(graph, query)
        formula = unescape(re.sub("<[^>]*>", "", str(found.typeset().formula)))
        expect(page.locator("#answer .card")).to_contain_text(
            formula if found else str(found.witness)
        )

        if not is_trial:
            self.verify_estimate(g=graph)

    def verify_estimate(self, **basis):
        bench, page = self.bench, self.page
        bench.tab("Estimate")
        query = bench.query.input_value() or bench.query.get_attribute("placeholder")
        if (shown := page.locator("#estimate:not(.stale) .card p")).count():
            table = self.tables[page.locator("#header .summary").inner_text().split()[-1]]
            expect(shown).to_have_text(wf.estimate(table, query, **basis).answer)
            self.estimates += 1


def test_after_a_random_walk_every_answer_is_the_librarys(visit, server):
    running = server()
    walk = Walk(visit(running.start()), running, seed=1)
    walk.bench.write(ROLES + Walk.TEXTS[0])
    walk.drop()
    steps = [walk.type, walk.estimate] * 3 + [walk.mark, walk.undo, walk.ask, walk.drop]
    steps += [walk.reload, walk.restart, walk.restart]
    walk.random.shuffle(steps)
    steps[7:7] = [walk.design, walk.estimate, walk.ask, walk.design]
    for step in [walk.estimate, *steps]:
        step()
        walk.verify()
    assert walk.estimates >= 3

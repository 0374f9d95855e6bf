"""Every answer is about what is on the screen, the views agree, and no way is a dead end."""

import itertools
import math

import pytest

import whyfore as wf
from tests.web.driving import LONG, eventually, triangle

expect = pytest.importorskip("playwright.sync_api").expect


def test_text_that_does_not_parse_blocks_all_that_needs_it(bench):
    page, broken = bench.page, "A -> B -> C; B [exposure]; C [outcome]\nA -> "
    bench.drop("t.csv", triangle().to_csv(index=False))
    page.locator("#audit table").wait_for()
    bench.write("A -> B -> C; B [exposure]; C [outcome]")
    bench.editor.fill(broken)
    for view in "See why", "Ask", "Estimate", "Data":
        bench.tab(view)
        expect(page.get_by_role("alert")).to_contain_text("Correct the graph's text")
        expect(page.locator(".notice.good")).to_have_count(0)
    bench.menu("Save", "DAGitty")
    expect(page.locator("#toast")).to_contain_text("Correct the graph's text")
    bench.click("A")
    bench.keys("Delete")
    bench.tab("Draw")
    expect(bench.editor).to_have_value(broken)


def test_answers_keep_to_the_learned_graph_that_is_shown(bench, tmp_path, monkeypatch):
    page, rows = bench.page, triangle(rows=300).to_csv(index=False)
    bench.drop("t.csv", rows)
    bench.learn()
    bench.tab("Ask")
    bench.query.fill("ATE(B, C)")
    expect(page.locator("#answer")).to_contain_text("Not identifiable")
    eventually(lambda: len(bench.looking("witness")), 1)
    bench.button("What would settle it?").click()
    expect(page.locator("#remedy")).to_contain_text("randomises {B}", timeout=LONG)
    answer = bench.estimate().locator(".card p").inner_text()
    (tmp_path / "t.csv").write_text(rows)
    assert bench.reproduced(tmp_path, monkeypatch).estimate.answer == answer

    bench.tab("Discover")
    page.get_by_label("Resamples").fill("0.5")
    bench.button("Learn").click()
    expect(page.get_by_role("alert")).to_contain_text("“Resamples” (in Discover) must be")
    expect(page.locator("#learned.stale table")).to_contain_text("As drawn")
    bench.tab("Estimate")
    expect(page.locator("#estimate:not(.stale) .card p")).to_have_text(answer)

    bench.tick("A")
    bench.tab("Estimate")
    expect(page.get_by_role("alert")).to_contain_text("changed since this graph was learned")
    expect(page.locator("#estimate")).to_be_empty()
    bench.button("Undo").click()
    bench.tab("Estimate")
    expect(page.locator("#estimate:not(.stale) .card p")).to_have_text(answer)

    bench.drop("empty.csv", "")
    expect(bench.button("Keep t.csv")).to_be_visible()
    expect(page.locator("#audit")).to_be_empty()
    bench.tab("Estimate")
    expect(page.get_by_role("alert")).to_contain_text("empty.csv was refused")
    bench.drop("t.csv", rows)
    page.locator("#audit table").wait_for()
    bench.tab("Estimate")
    expect(page.locator("#estimate:not(.stale) .card p")).to_have_text(answer)


def test_what_was_said_of_a_graph_follows_it_and_goes_with_it(bench):
    page = bench.page
    bench.example("The napkin")
    page.get_by_label("Add an experiment").select_option("X")
    page.get_by_label("Randomise jointly").select_option("Z")
    bench.click("X")
    bench.keys("F2", "T", "Enter")
    expect(bench.button("Remove do(T, Z)")).to_be_visible()
    expect(bench.query).to_have_value("P(Y=1 | do(T=1))")
    expect(page.locator("#answer .notice b")).to_have_text("Identifiable")
    expect(page.locator("#hint")).to_be_empty()
    bench.tab("Estimate")
    page.get_by_label("Use an instrument").check()
    bench.write("T -> Z; Y -> Z")
    bench.tab("Estimate")
    expect(page.get_by_label("Use an instrument")).not_to_be_checked()
    bench.tab("Ask")
    expect(page.get_by_role("button", name="Remove do")).to_have_count(0)


def test_small_edits_destroy_nothing_else(bench):
    page, text = bench.page, "U [latent]; U -> X -> Y; X <-> Y"
    bench.write(text)
    bench.click("U")
    bench.keys("a")
    expect(page.locator("#toast")).to_contain_text("U is marked Hidden")
    bench.click("X")
    bench.keys("Shift+ArrowLeft")
    bench.saved()
    bench.click_edge("X", "->", "Y")
    bench.button("↔").click()
    expect(page.locator("#toast")).to_contain_text("already an edge X ↔ Y")
    bench.tab("See why")
    expect(page.get_by_label("Treatment", exact=True).locator("option")).to_have_count(3)

    bench.tab("Cycles")
    bench.button("B → A").click()
    bench.keys("Control+z", "Control+z")
    expect(bench.button("B → A")).to_have_attribute("aria-pressed", "false")
    bench.tab("Draw")
    bench.shows(text)
    places = list(map(bench.position, "UXY"))
    bench.editor.fill("")
    page.locator("#welcome").wait_for()
    bench.write(text)
    assert list(map(bench.position, "UXY")) == places


def test_ask_knows_which_variables_have_two_levels(bench):
    page, graph = bench.page, "W -> Z -> X -> Y; W <-> X; W <-> Y"
    assert not wf.identify(graph, "ETT(X, Y)") and wf.identify(graph, "ETT(X, Y)", binary="X")
    bench.write(graph)
    bench.tab("Ask")
    bench.query.fill("ETT(X, Y)")
    expect(page.locator("#answer")).to_contain_text("choose 'X' under “Two levels”")
    page.get_by_label("Has two levels").select_option("X")
    expect(page.locator("#answer .notice b")).to_have_text("Identifiable")
    bench.button("Remove X").click()
    expect(page.locator("#answer .notice b")).to_have_text("Not identifiable")
    bench.drop("t.csv", "X,Y\n" + "pill,1.5\nplacebo,2.25\npill,4\n" * 5)
    page.locator("#audit table").wait_for()
    bench.tab("Ask")
    expect(page.locator("#answer .notice b")).to_have_text("Identifiable")


def test_a_check_agrees_with_the_estimate_that_it_cannot_touch(bench):
    text = "A = Normal(0, 1)\nB = Normal(A, 1)\nX = Normal(A + B, 1)\nY = Normal(X + A + B, 1)"
    bench.write("A -> X -> Y; A -> Y; B -> X; B -> Y; X [exposure]; Y [outcome]")
    bench.drop("t.csv", wf.SCM(text).sample(300, seed=0).to_csv(index=False))
    bench.page.locator("#audit table").wait_for()
    expect(bench.estimate()).to_contain_text("do not touch this answer")
    bench.tab("Data")
    expect(bench.page.locator("#check .notice.info")).to_contain_text("do not touch this answer")


def test_sets_are_called_minimal_and_a_settled_edge_is_explained(bench):
    bench.write("Z -> X -> Y; Z -> Y; P -> Y; X [exposure]; Y [outcome]")
    bench.tab("See why")
    sets = bench.page.locator("#sets .line")
    expect(sets).to_have_text(["{P, Z}optimal: least varianceUse", "{Z}minimalUse"])
    bench.write("Z -> X; X -- Y; X [exposure]; Y [outcome]")
    bench.tab("See why")
    expect(bench.page.locator("#paths")).to_contain_text("settles X -> Y")
    bench.has_look("causal", "X -- Y")


def test_a_query_that_needs_two_experiments_is_given_both(bench):
    bench.write("A -> B -> Y; A <-> B; A <-> Y; B <-> Y")
    bench.tab("Ask")
    bench.query.fill("E[Y | do(A=1)] - E[Y | do(B=1)]")
    bench.button("What would settle it?").click()
    expect(bench.page.locator("#remedy")).to_contain_text("{A}, and another {B}")
    bench.button("Suppose we had it").click()
    expect(bench.page.locator("#answer .notice b")).to_have_text("Identifiable")


def test_controls_files_and_names_lead_somewhere(bench):
    page = bench.page
    page.locator("#welcome button").first.dblclick()
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    bench.keys("Escape")
    bench.drop("dagitty.txt", 'dag {\n"A(t-1)" -> "A(t)"\n}')
    bench.shows('"A(t-1)" -> "A(t)"')
    bench.drop("t.txt", triangle(["A", "recovered", "C"]).to_csv(index=False, sep="\t"))
    bench.button("Add 2 variables to the graph").click()
    bench.shows('"A(t-1)" -> "A(t)"; "recovered(t)"; "C(t)"')

    bench.write("A -> recovered; recovered [exposure]")
    bench.tab("Ask")
    bench.button("ATE").click()
    expect(bench.query).to_have_value("ATE(recovered, A)")
    bench.query.fill("ATE(reovered, A)")
    bench.keys("Home", *["ArrowRight"] * 6, "c", "Enter")
    expect(bench.query).to_have_value("ATE(recovered, A)")

    bench.tab("Discover")
    page.get_by_text("More options").click()
    page.get_by_label("Method", exact=True).select_option("pc")
    page.get_by_label("Alpha").fill("0.1")
    page.get_by_label("Method", exact=True).select_option("auto")
    expect(page.get_by_label("Alpha")).to_be_hidden()
    expect(page.get_by_label("Penalty")).to_be_visible()


def test_new_nodes_always_find_room(bench):
    names = "abcdefghijklmnop"
    bench.page.locator("#canvas").focus()
    for name in names:
        bench.keys("n", name, "Enter")
        expect(bench.page.locator("#selection b")).to_have_text(name)
    places = [tuple(bench.position(name).values()) for name in names]
    assert min(math.dist(a, b) for a, b in itertools.combinations(places, 2)) > 100


def test_from_page_load_to_a_saved_estimate_with_keys_alone(bench):
    page = bench.page

    def reach(control):
        for _ in range(80):
            if control.evaluate("element => element === document.activeElement"):
                return
            bench.keys("Tab")
        pytest.fail(f"Tab never reaches {control}")

    def press(control):
        reach(control)
        bench.keys("Enter")

    press(bench.button("Examples"))
    press(page.locator("#header").get_by_role("button", name="Simpson"))
    page.locator("#hint", has_text="Simpson").wait_for()
    reach(page.locator("#canvas"))
    bench.keys("ArrowRight", "a")
    expect(page.locator("#paths")).to_contain_text("{sex} is a valid adjustment set")
    press(page.get_by_role("tab", name="Estimate"))
    press(bench.query)
    expect(page.locator("#estimate .figure")).to_have_text("0.0537", timeout=LONG)
    press(bench.button("Save"))
    name, _ = bench.downloaded(lambda: bench.keys("Tab", "Enter"))
    assert name == "simpson.whyfore.json"

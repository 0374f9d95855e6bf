"""The page in a real browser: drawing, seeing why, asking, and the cycle meter."""

import pytest

import whyfore as wf
from tests.web.driving import eventually, serving

expect = pytest.importorskip("playwright.sync_api").expect


def typed_graph(bench):
    return wf.Graph(bench.editor.input_value())


def test_drawing_with_the_mouse(bench):
    page = bench.page
    for name, place in [("rain", (150, 80)), ("wet grass", (520, 400))]:
        page.mouse.dblclick(*bench.on_stage(*place))
        page.get_by_label("Name", exact=True).fill(name)
        bench.keys("Enter")
        expect(page.locator("#selection b")).to_have_text(name)
    page.mouse.move(*bench.at("rain"))
    knob = page.locator("#handle").bounding_box()
    bench.drag((knob["x"] + 10, knob["y"] + 10), bench.at("wet grass"))
    bench.shows('rain -> "wet grass"')
    assert typed_graph(bench).edges == (("rain", "->", "wet grass"),)

    bench.button("Reverse").click()
    bench.shows('rain <- "wet grass"')
    bench.button("↔").click()
    bench.shows('rain <-> "wet grass"')

    before, (x, y) = bench.position("rain"), bench.at("rain")
    bench.drag((x, y), (x + 90, y + 120))
    assert bench.position("rain") == pytest.approx(
        {"x": before["x"] + 90, "y": before["y"] + 120}, abs=1
    )

    bench.click("wet grass")
    bench.keys("o")
    bench.has_look("outcome", "wet grass")
    bench.button("Undo").click()

    page.mouse.dblclick(*bench.at("rain"))
    page.get_by_label("Name", exact=True).fill("storm")
    bench.keys("Enter")
    bench.shows('storm <-> "wet grass"')
    bench.button("Delete").click()
    bench.shows('"wet grass"')

    for _ in range(3):
        bench.button("Undo").click()
    bench.shows('rain <-> "wet grass"')
    eventually(lambda: bench.position("rain"), before)
    bench.button("Redo").click()
    bench.button("Redo").click()
    bench.shows('storm <-> "wet grass"')


def test_drawing_with_the_keyboard_alone(bench):
    bench.write('A [pos="0,0"]; B [pos="200,0"]; C [pos="200,200"]')
    bench.page.locator("#canvas").focus()
    bench.keys("ArrowRight", "c", "ArrowRight", "Enter")
    bench.shows("A -> B; C")
    bench.keys("r")
    bench.shows("A <- B; C")
    bench.keys("ArrowRight", "c", "ArrowDown", "Shift+Enter")
    bench.shows("A <- B; B <-> C")
    bench.keys("ArrowDown", "Shift+ArrowLeft", "F2", "D", "Enter")
    bench.shows("A <- B; B <-> D")
    assert bench.position("D") == {"x": 180, "y": 200}
    bench.keys("e", "Delete", "n", "E", "Enter")
    bench.shows("A <- B; D; E")
    bench.keys("Backspace")
    bench.shows("A <- B; D")
    bench.keys("Control+z")
    bench.shows("A <- B; D; E")


def test_every_role_reaches_the_text_and_a_reload_loses_nothing(bench):
    bench.write("A -> B -> C -> D -> E")
    for name, role in zip("ABCDE", ["Treatment", "Outcome", "Adjusted", "Hidden", "Selected"]):
        bench.click(name)
        bench.button(role).click()
        expect(bench.button(role)).to_have_attribute("aria-pressed", "true")
    flags = {"exposure": "A", "outcome": "B", "adjusted": "C", "latent": "D", "selected": "E"}
    assert typed_graph(bench).flags == {flag: (name,) for flag, name in flags.items()}

    text, place = bench.editor.input_value(), bench.position("C")
    bench.page.reload()
    expect(bench.editor).to_have_value(text)
    assert bench.position("C") == place
    bench.has_look("sampled", "E")
    bench.button("Undo").click()
    bench.has_look("sampled")


def test_bad_text_shows_its_error_and_keeps_the_work(bench):
    bench.write("A -> B")
    bench.editor.fill("A -> B\nB -> ")
    for _ in range(2):
        expect(bench.page.get_by_role("alert")).to_contain_text("line 2")
        expect(bench.editor).to_have_value("A -> B\nB -> ")
        bench.shows("A -> B")
        bench.page.reload()
    bench.write("A -> B -> C -> A; C -> D")
    bench.has_look("cyclic", "A -> B", "B -> C", "C -> A")
    bench.tab("See why")
    expect(bench.page.get_by_role("alert")).to_contain_text("has a cycle")


def test_graph_files_are_saved_and_opened(bench, tmp_path):
    bench.write("A -> B <- C")
    name, content = bench.downloaded(lambda: bench.menu("Save", "GraphML"))
    (tmp_path / name).write_bytes(content)
    assert wf.read_graph(tmp_path / name) == wf.Graph("A -> B <- C")
    bench.drop("other.dot", "digraph { X -> Y }")
    bench.shows("X -> Y")
    with bench.page.expect_file_chooser() as chooser:
        bench.menu("Open", "A graph")
    chooser.value.set_files(tmp_path / name)
    bench.shows("A -> B <- C")
    bench.drop("broken.dag", "A -> ")
    expect(bench.page.locator("#toast")).to_contain_text("broken.dag: Syntax error")
    bench.shows("A -> B <- C")


def test_the_command_line_opens_its_graph_and_table_once(visit, tmp_path):
    (tmp_path / "few.csv").write_text("X,Y\n1,2\n2,5\n3,5\n")
    with serving("X -> Y", "--data", tmp_path / "few.csv") as (url, _):
        bench = visit(url)
        bench.shows("X -> Y")
        bench.write("Y -> X")
        bench.page.reload()
        bench.shows("Y -> X")
        bench.tab("Data")
        expect(bench.page.locator("#panel")).to_contain_text("3 rows of 2 variables")


def test_a_colliders_descendant_opens_the_path(bench):
    bench.example("The collider's descendant")
    paths = bench.page.locator("#paths")
    expect(paths).to_contain_text("A is d-separated from B.")
    expect(bench.page.locator("#notes")).to_have_text("collider: blocks")
    bench.has_look("biasing")
    bench.click("D")
    expect(paths).to_contain_text("C is a collider, opened by its given descendant D.")
    bench.has_look("biasing", "A -> C", "B -> C")
    expect(bench.page.locator("#notes")).to_contain_text("opens C")


def test_sets_instruments_independencies_and_derived_graphs(bench):
    bench.write("I -> X -> Y; Z -> X; Z -> Y")
    bench.tab("See why")
    page = bench.page
    page.get_by_label("Treatment", exact=True).select_option("X")
    bench.has_look("exposure", "X")
    page.get_by_label("Outcome", exact=True).select_option("Y")
    bench.has_look("biasing", "Z -> X", "Z -> Y")
    bench.has_look("causal", "X -> Y")
    expect(page.locator("#detours .line")).to_have_text(["I"])
    expect(page.locator("#independencies .line")).to_have_text(["I ⊥ Z", "I ⊥ Y | X, Z"])
    expect(page.locator("#sets .line")).to_contain_text(["{Z}"])
    bench.button("Use").click()
    expect(page.locator("#paths")).to_contain_text("{Z} is a valid adjustment set")
    bench.has_look("biasing")

    bench.button("Moral graph").click()
    bench.shows("I -- X -- Y -- Z -- X; I -- Z")
    bench.write("A -> B -> C")
    bench.tab("See why")
    bench.button("Equivalence class").click()
    bench.shows("A -- B -- C")
    expect(page.locator("#views")).to_contain_text("3 DAGs")


def test_a_query_is_completed_typeset_and_its_error_placed(bench):
    bench.write('age -> "blood pressure" -> stroke; age -> stroke')
    bench.tab("Ask")
    answer = bench.page.locator("#answer")
    bench.query.press_sequentially("P(st")
    bench.keys("Tab")
    bench.query.press_sequentially(" | do(bl")
    bench.keys("Enter")
    expect(bench.query).to_have_value('P(stroke | do("blood pressure"')
    expect(answer.get_by_role("alert")).to_contain_text("column 31")
    bench.query.press_sequentially("))")
    expect(answer.locator(".card")).to_contain_text("P(age)")
    expect(answer.locator(".steps li math").first).to_be_visible()


def test_a_hedge_is_drawn_and_an_experiment_settles_it(bench):
    bench.example("The napkin")
    answer = bench.page.locator("#answer")
    expect(answer.locator(".card mfrac")).to_be_visible()
    bench.write("W -> X -> Y; X <-> Y")
    bench.tab("Ask")
    expect(answer).to_contain_text("Not identifiable")
    bench.has_look("witness", "X -> Y", "X <-> Y")
    bench.has_look("inner", "Y")
    bench.button("What would settle it?").click()
    bench.button("Suppose we had it").click()
    expect(answer.locator(".notice b")).to_have_text("Identifiable")
    expect(bench.button("Remove do(X)")).to_be_visible()


def test_a_counterfactual_has_its_multi_world_network(bench):
    bench.example("The effect on the treated")
    bench.button("Multi-world network").click()
    bench.shows('Z -> {X "Y[X=0]" "Y[X=1]"}; "U(Y)" -> {"Y[X=0]" "Y[X=1]"}')
    bench.has_look("latent", "U(Y)")


def test_the_cycle_meter(bench):
    bench.tab("Cycles")
    reading = bench.page.locator("#reading")
    expect(reading.locator(".figure")).to_have_text("0.504175")
    expect(bench.page.locator("#walks")).to_contain_text("Length 30.500000")
    bench.has_look("cyclic", "A -> B", "B -> C", "C -> A")
    bench.click_edge("C", "->", "A")
    expect(reading.locator(".figure")).to_have_text("0.000000")
    bench.has_look("cyclic")
    bench.button("B → A").click()
    expect(reading.locator(".figure")).to_have_text("1.086161")
    bench.has_look("cyclic", "A -> B", "B -> A")
    bench.page.get_by_label("Weight of B → A").fill("0.5")
    expect(reading.locator(".figure")).to_have_text("0.255252")  # 2 cosh(0.5) - 2

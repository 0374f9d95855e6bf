"""The page can be read by everyone, and its examples teach."""

import pandas as pd
import pytest

from whyfore.web.examples import EXAMPLES
from whyfore.web.lessons import lesson

expect = pytest.importorskip("playwright.sync_api").expect

# Every visible text whose WCAG contrast with what lies behind it is under 4.5.
FAINT = """() => {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const painted = (layers) => {
    for (const [colour, alpha] of layers) {
      Object.assign(pen, { fillStyle: colour, globalAlpha: alpha });
      pen.fillRect(0, 0, 1, 1);
    }
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const isFaint = (behind, ink, alpha = 1) => {
    const pair = [painted(behind), painted([...behind, [ink, alpha]])];
    return Math.max(...pair) / Math.min(...pair) < 4.5;
  };
  const faint = [];
  for (const element of document.querySelectorAll("body *")) {
    const hasText = [...element.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
    if (!(hasText || element.placeholder) || !element.checkVisibility()) continue;
    if (element.closest(":disabled, [aria-disabled=true], [aria-busy=true]")) continue;
    const styles = [];
    for (let e = element; e; e = e.parentElement) styles.unshift(getComputedStyle(e));
    const own = getComputedStyle(element, element.placeholder ? "::placeholder" : null);
    const alpha = styles.reduce((a, s) => a * s.opacity, element.placeholder ? own.opacity : 1);
    const ink = element instanceof SVGElement ? own.fill : own.color;
    if (isFaint(styles.map((s) => [s.backgroundColor, 1]), ink, alpha))
      faint.push(element.textContent || element.placeholder);
  }
  for (const node of document.getElementById("canvas")._cyreg.cy.nodes())
    if (isFaint([[node.style("background-color"), 1]], node.style("color"), node.style("opacity")))
      faint.push(node.id());
  return faint;
}"""
# Whatever leaves the window sideways, or must be scrolled sideways. Code may be.
ASTRAY = """() => [...document.querySelectorAll("body, body *")].filter((element) => {
  if (!element.checkVisibility() || element.closest("svg, pre, #canvas")) return false;
  const { left, right } = element.getBoundingClientRect();
  const scrolls = getComputedStyle(element).overflowX === "auto";
  return left < 0 || right > innerWidth || (scrolls && element.scrollWidth > element.clientWidth);
}).map((element) => element.outerHTML.slice(0, 120))"""


def test_every_view_has_contrast_and_fits_a_narrow_window(bench):
    page = bench.page
    page.set_viewport_size({"width": 720, "height": 700})

    def look():
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(FAINT) == []
        assert page.evaluate(ASTRAY) == []

    look()
    for menu in ("Open", "Save", "Examples"):
        bench.button(menu).click()
        look()
    bench.keys("Escape")
    bench.example("Simpson's table")
    page.locator(".surprise, .tag.biasing").nth(1).wait_for()
    look()
    bench.estimate()
    look()
    bench.query.fill("ETT(drug, recovered)")
    page.locator("#estimate.stale").wait_for()
    for tab in page.get_by_role("tab").all():
        tab.click()
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        look()


def test_a_long_formula_wraps_and_needs_no_special_font(bench):
    bench.page.set_viewport_size({"width": 970, "height": 700})
    w, z, x, y = (f"{name}_at_first_visit" for name in ("weight", "diet", "dose", "pain"))
    bench.write(f"{w} -> {z} -> {x} -> {y}; {w} <-> {x}; {w} <-> {y}")
    bench.tab("Ask")
    bench.query.fill(f"ATE({x}, {y})")
    answer = bench.page.locator("#answer")
    expect(answer).to_contain_text("⊥")
    assert bench.page.evaluate(ASTRAY) == []
    assert max(answer.inner_text()) <= "⊥"  # `inner_text` has the letters that are drawn


def test_long_names_are_drawn_whole(bench):
    names = [f"systolic_blood_pressure_measured_at_visit_{n}" for n in (1, 2)]
    bench.write(" -> ".join(names))
    drawn = "document.getElementById('canvas')._cyreg.cy.nodes().map(n => n.style('label'))"
    assert [label.replace("\n", "") for label in bench.page.evaluate(drawn)] == names


def test_h_stays_in_view_beside_the_last_weight(bench):
    bench.write(" -> ".join(f"a_long_name_{n}" for n in range(12)))
    bench.tab("Cycles")
    bench.button("Use the drawn graph").click()
    bench.page.get_by_label("Weight of a_long_name_10").focus()
    expect(bench.page.locator("#reading .figure")).to_be_in_viewport()
    expect(bench.page.locator(".matrix .name").last).to_have_text("12. a_long_name_11")


def test_arrows_work_the_menus_and_the_focus_is_seen(bench):
    bench.button("Examples").focus()
    bench.keys("Enter", "ArrowDown", "Enter")
    shown = bench.page.locator("#hint")
    # Simpson's counts: 273 of 350 against 289 of 350, and the two sexes' differences by size.
    adjusted = (357 * (81 / 87 - 234 / 270) + 343 * (192 / 263 - 55 / 80)) / 7
    expect(shown.locator("strong")).to_have_text(
        [f"−{16 / 3.5:.1f} points", f"+{adjusted:.1f} points"]
    )
    expect(shown).to_contain_text("93% of 87")
    for _ in range(25):
        bench.keys("Tab")
        ring = "e => e === document.body || getComputedStyle(e).outlineStyle !== 'none'"
        assert bench.page.evaluate(f"({ring})(document.activeElement)")


@pytest.mark.parametrize("key", EXAMPLES)
def test_each_example_has_a_surprise_and_says_whose_data_it_shows(key):
    taught = lesson(key)
    first, *_, last = (figure["value"] for figure in taught["figures"])
    assert first != last and taught["table"]["rows"]
    is_made_up = "model" in EXAMPLES[key] or "counts" in EXAMPLES[key]
    assert ("made-up" in taught["origin"].lower()) == is_made_up


def test_the_smokers_lesson_explains_each_column_and_its_reason_holds():
    rows, taught = pd.read_csv("examples/nhefs.csv"), lesson("nhefs")
    assert set(rows) <= set(dict(taught["columns"]))
    assert taught["figures"][0]["value"] == "+2.54 kg"  # Hernán and Robins, chapter 12
    assert rows.age.corr(rows.qsmk) > 0 > rows.age.corr(rows.wt82_71)

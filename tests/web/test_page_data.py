"""The page in a real browser: tables, checks, discovery, estimates and downloads."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.web.driving import LONG, triangle

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_dropped_table_is_audited_checked_and_the_graph_repaired(bench):
    page, rows = bench.page, triangle()
    rows.loc[:6, "C"] = np.nan
    bench.write("A -> B -> C")
    bench.drop("study.csv", rows.assign(site="north").to_csv(index=False))
    expect(page.locator("#audit tr", has_text=re.compile("^C"))).to_contain_text(re.compile("7$"))
    expect(page.locator("#audit ul")).to_contain_text("site")
    bench.button("Check the graph").click()
    expect(page.locator("#check")).to_contain_text("The data contradict the graph", timeout=LONG)
    assert len(bench.looking("proposed")) == 1
    bench.button("Accept").click()
    expect(page.locator("#check")).to_contain_text("Nothing in the graph could be tested")
    bench.shows("A -> B -> C; A -> C")


def test_a_bad_or_oversized_table_is_refused_in_place(bench):
    bench.drop("good.csv", "A,B\n1,2\n3,5\n")
    expect(bench.page.locator("#panel")).to_contain_text("2 rows")
    bench.drop("empty.csv", "")
    expect(bench.page.get_by_role("alert")).to_contain_text("empty.csv")
    bench.page.evaluate(
        """() => {
        const dataTransfer = new DataTransfer(), piece = new Blob([new Uint8Array(2 ** 20)]);
        dataTransfer.items.add(new File(Array(201).fill(piece), "huge.csv"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    )
    expect(bench.page.get_by_role("alert")).to_contain_text("past the limit of 200 MB")
    bench.button("Keep good.csv").click()
    expect(bench.page.locator("#panel")).to_contain_text("2 rows")


def test_a_file_that_is_refused_for_its_encoding_can_be_given_one(bench, tmp_path):
    (path := tmp_path / "old.csv").write_bytes("âge,durée\n1,2\n3,5\n".encode("cp500"))
    bench.tab("Data")
    with bench.page.expect_file_chooser() as chooser:
        bench.page.locator(".dropzone:visible").click()
    chooser.value.set_files(path)
    bench.page.locator("form").get_by_label("Encoding").fill("cp500")
    bench.keys("Enter")
    expect(bench.page.locator("#audit")).to_contain_text("durée")


def test_discovery_gives_probabilities_and_honours_knowledge(bench, tmp_path, monkeypatch):
    bench.example("Sachs")
    page = bench.page
    page.get_by_label("Method", exact=True).select_option("pc")
    bench.button("Learn").click()
    row = page.locator("#learned tr", has_text=re.compile("Mek.*Raf|Raf.*Mek"))
    expect(row).to_contain_text("1.00", timeout=LONG)

    row.get_by_role("button", name="Forbid").click()
    page.get_by_text("More options").click()
    page.get_by_label("Cause", exact=True).select_option("PKC")
    page.get_by_label("Effect", exact=True).select_option("Raf")
    bench.button("Require").click()
    bench.button("Learn").click()
    expect(page.locator("#learned table")).to_contain_text("PKC → Raf")
    expect(row).to_have_count(0)
    bench.has_look("required", "PKC -> Raf")

    page.reload()
    bench.tab("Data")
    name, content = bench.downloaded(bench.button("Save this table").click)
    (tmp_path / name).write_bytes(content)
    bench.tab("Discover")
    learned = bench.reproduced(tmp_path, monkeypatch).graph
    bench.button("Use this graph").click()
    expect(bench.editor).to_have_value(str(learned))
    bench.tab("Estimate")
    expect(bench.button("On the learned graph")).to_have_attribute("aria-pressed", "true")


def test_a_long_search_shows_progress_leaves_the_page_alive_and_is_cancelled(bench):
    bench.example("Sachs")
    page = bench.page
    page.get_by_label("Method", exact=True).select_option("pc")
    page.get_by_label("Resamples").fill("20000")
    bench.button("Learn").click()
    expect(page.locator("progress[value]:visible")).to_have_count(1, timeout=LONG)
    bench.write("A -> B")
    page.reload()
    bench.tab("Discover")
    with page.expect_response("**/api/cancel") as cancelled:
        bench.button("Cancel").click()
    assert cancelled.value.json()["ended"] in (None, {"cancelled": True})
    expect(page.locator("#panel")).to_contain_text("Cancelled.")
    expect(bench.button("Learn")).to_be_enabled()


def test_a_time_series_is_learned_once_its_clock_is_named(bench):
    rain, noise = np.random.default_rng(0).normal(size=(2, 500))
    days = pd.date_range("2024-01-01", periods=500)
    series = pd.DataFrame({"day": days, "rain": rain, "river": np.roll(rain, 2) + noise})
    bench.drop("river.csv", series.to_csv(index=False))
    bench.page.get_by_text("How it is read").click()
    bench.page.get_by_label("Time", exact=True).select_option("day")
    bench.tab("Discover")
    bench.page.get_by_label("Resamples").fill("0")
    bench.button("Learn").click()
    expect(bench.page.locator("#learned table")).to_contain_text(
        "rain(t-2) → river(t)", timeout=LONG
    )
    bench.tab("Estimate")
    for role, name in ("Treatment", "rain(t-2)"), ("Outcome", "river(t)"):
        bench.page.get_by_label(role, exact=True).select_option(label=name)
    expect(bench.query).to_have_value("ATE(rain(t-2), river(t))")


def test_simpsons_table_is_estimated_and_its_report_downloaded(bench):
    bench.example("Simpson's table")
    found = bench.estimate()
    expect(found.locator(".figure")).to_have_text("0.0537")
    expect(found.locator("svg.chart")).to_contain_text("Unadjusted")
    name, report = bench.downloaded(bench.button("Report").click)
    assert name == "report.html" and b"0.0537" in report and b"simpson.csv" in report
    bench.query.fill("ATE(drug, recoverd)")
    expect(found).to_have_class(re.compile("stale"))
    bench.button("Estimate").click()
    expect(bench.page.get_by_role("alert")).to_contain_text("did you mean 'recovered'")


def test_the_drug_names_its_empty_stratum_and_nhefs_gives_the_published_effect(bench):
    bench.example("The drug that seemed to work")
    expect(bench.estimate()).to_contain_text("No row with rich = 0 has drug = 1")
    bench.example("NHEFS")
    # Hernán and Robins give 3.4 kg by weighting and 3.5 by standardising.
    assert float(bench.estimate().locator(".figure").inner_text()) == pytest.approx(3.45, abs=0.2)


def test_names_stay_text_on_the_page_and_in_the_code(bench, tmp_path, monkeypatch):
    names = ["<script>alert(1)</script>", "<img src=x onerror=alert(2)>", "it's '); 1/0 #"]
    a, b, c = (f'"{name}"' for name in names)
    rows = triangle(names).to_csv(index=False)
    bench.write(f"{a} -> {b} -> {c}; {a} -> {c}; {b} [exposure]; {c} [outcome]")
    bench.drop("it's <b>.csv", rows)
    expect(bench.page.locator("#audit")).to_contain_text(names[0])
    bench.tab("See why")
    expect(bench.page.locator("#sets")).to_contain_text(names[0])
    bench.tab("Ask")
    bench.button("ATE").click()
    expect(bench.page.locator("#answer .card")).to_contain_text(names[0])
    found = bench.estimate()
    assert bench.page.locator("body script, body img:not([alt])").count() == 0

    (tmp_path / "it's <b>.csv").write_text(rows)
    again = bench.reproduced(tmp_path, monkeypatch).estimate
    assert again.value == pytest.approx(2, abs=0.15)
    expect(found.locator(".card p")).to_have_text(again.answer)


def test_each_kind_is_shown_and_labels_can_be_put_in_order(bench):
    page, steps = bench.page, np.arange(30)
    columns = {"continuous": steps**1.5, "count": steps**2, "ordinal": steps % 3}
    columns |= {"binary": steps % 2, "nominal": ["low", "mid", "high", "low", "high"] * 6}
    bench.drop("kinds.csv", pd.DataFrame(columns).to_csv(index=False))
    for kind in columns:
        expect(page.get_by_label(f"Type of {kind}")).to_have_value(kind)
    page.get_by_label("Type of nominal").select_option("ordinal")
    order = page.get_by_label("Levels of nominal, lowest first")
    expect(order).to_have_value("high < low < mid")
    order.fill("low  <  mid  <  high")
    order.press("Enter")
    expect(order).to_have_value("low < mid < high")
    page.get_by_label("Type of continuous").select_option("count")
    expect(page.get_by_role("alert")).to_contain_text("is not a count")
    bench.button("Restore the evident types").click()
    expect(page.get_by_label("Type of nominal")).to_have_value("nominal")

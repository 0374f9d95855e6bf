"""Whole studies in the browser: from a dropped table to a report, with no Python."""

import re

import pytest

import whyfore as wf
from tests.web import studies
from tests.web.driving import LONG

expect = pytest.importorskip("playwright.sync_api").expect


def choose(bench, **choices):
    for label, choice in choices.items():
        bench.page.get_by_label(label.replace("_", " "), exact=True).select_option(label=choice)


def begin(bench, name, rows, treatment, outcome):
    bench.drop(name, rows.to_csv(index=False))
    bench.button("Estimate an effect").click()
    choose(bench, Treatment=treatment, Outcome=outcome)


def number(found):
    return float(found.locator(".figure").inner_text())


def test_a_newcomer_goes_from_the_drop_to_a_report(bench):
    page, rows = bench.page, studies.cohort()
    begin(bench, "cohort.csv", rows, "drug", "relief")
    expect(page.locator("#panel")).to_contain_text("Tick what came before the treatment")
    for name in "age", "frail":
        page.get_by_role("checkbox", name=name).check()
    bench.shows("age -> drug -> relief; age -> relief; frail -> drug; frail -> relief")
    found, expected = (
        bench.estimate(),
        wf.estimate(rows, "ATE(drug, relief)", adjust=["age", "frail"]),
    )
    expect(found.locator(".card p")).to_have_text(expected.answer)
    assert f"{expected.value:.3g}".encode() in bench.downloaded(bench.button("Report").click)[1]
    bench.button("Find each row's effect").click()
    expect(page.locator("#effects")).to_contain_text("with frail.", timeout=LONG)

    choose(bench, Measure="On the treated (ATT)")
    expect(bench.query).to_have_value("ATT(drug, relief)")
    expect(found).to_have_class(re.compile("stale"))
    expect(page.locator("#effects")).to_be_hidden()
    bench.button("Undo").click()
    bench.reload()
    expect(page.locator("#effects:not(.stale)")).to_contain_text("with frail.")


def test_a_panel_gets_its_event_study(bench):
    begin(bench, "towns.csv", studies.panel(), "law", "jobs")
    bench.button("Adopted over time").click()
    choose(bench, Time="year", Unit_or_run="town")
    found = bench.estimate()
    assert number(found) == pytest.approx(3, abs=0.3)
    expect(found.get_by_role("img", name="The event study")).to_be_visible()


def test_a_second_table_is_a_source_and_goes_with_the_saved_study(bench, visit, server, tmp_path):
    page, (trial, survey) = bench.page, studies.trial_and_survey()
    survey.to_csv(tmp_path / "survey.csv", index=False)
    begin(bench, "trial.csv", trial, "X", "Y")
    bench.button("Randomised").click()
    page.get_by_role("checkbox", name="Z").check()
    page.get_by_text("further tables").click()
    with page.expect_file_chooser() as chooser:
        bench.button("Add a table").click()
    chooser.value.set_files(tmp_path / "survey.csv")
    choose(bench, Answer_for="Those in survey")
    assert number(bench.estimate()) == pytest.approx(studies.IN_SURVEY, abs=0.4)
    answer = page.locator("#estimate .card p").inner_text()
    name, saved = bench.downloaded(lambda: bench.menu("Save", "The study"))
    (tmp_path / name).write_bytes(saved)

    other = visit(server(tmp_path / name).start())
    expect(other.page.locator("#estimate:not(.stale) .card p")).to_have_text(answer)
    assert len(list((tmp_path / "store" / "tables").iterdir())) == 2

    bench.write("S -> Z -> Y; X -> Y; X <-> Y")
    bench.tab("Ask")
    bench.query.fill("P(Y | do(X), S=0)")
    verdict = page.locator("#answer .notice b")
    for source, expected in (
        ("P(Y, Z | do(X), S=1)", "Not identifiable"),
        ("P(Z | S=0)", "Identifiable"),
    ):
        page.get_by_label("Add a distribution").fill(source)
        bench.keys("Enter")
        expect(verdict).to_have_text(expected)

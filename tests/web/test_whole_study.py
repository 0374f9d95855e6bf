"""Each design and follow-up through the server: the truth, and the script that repeats it."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

from tests.web import studies
from tests.web.test_server import call, ended
from whyfore.web.wording import worded


class Study:
    """Tables in a folder and in the workbench, with the inputs that the page would send."""

    def __init__(self, client, folder):
        self.client, self.folder, self.inputs = client, folder, {}

    def table(self, name, rows, **options):
        (self.folder / name).write_text(text := rows.to_csv(index=False))
        held = self.client.post(f"/api/upload?name={name}", content=text).json()
        return held["table"] | {"options": options}

    def set(self, **inputs):
        self.inputs |= inputs
        return self

    def end(self, work, **more):
        return ended(self.client, call(self.client, "run", work=work, **self.inputs | more))

    def run(self, work="estimate", **more):
        found = self.end(work, **more)
        assert "result" in found, found
        return found["result"]

    def offered(self, group="estimating", **more):
        return call(self.client, "offered", group=group, **self.inputs | more)["offered"]

    def repeated(self, **more):
        """The script's names, once it has run. The report has its own tests, and takes a while."""
        code, names = call(self.client, "script", **self.inputs | more)["code"], {}
        exec(code.replace("answer.write('report.html')", ""), names)
        return names

    def answers(self, truth):
        found = self.run()
        again = self.repeated()["answer"].estimate
        assert found["answer"] == again.answer
        assert again.value == pytest.approx(truth, abs=again.interval[1] - again.interval[0])
        return found


@pytest.fixture
def study(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Study(client, tmp_path)


def captions(found):
    return " ".join(caption for caption, _ in found["charts"])


def test_covariates_stand_in_for_a_graph_and_the_follow_ups_find_who_benefits(study):
    rows = studies.cohort().assign(name=["=1+1", "plain"] * 300)
    study.set(table=study.table("cohort.csv", rows), query="ATE(drug, relief)", design="observed")
    assert "Tick what came before" in study.end("estimate")["error"]
    assert {"duration", "missing", "cutoff", "instrument"}.isdisjoint(study.offered())
    assert study.offered()["adjust"] == ["age", "frail", "earlier", "name"]
    # What is hidden or no longer on offer is not passed.
    study.set(estimating={"adjust": ["age", "frail", "relief"], "cutoff": 3, "instrument": True})
    assert study.answers(1)["followUps"] == ["effects", "policy", "refutation"]
    assert "Balance" in captions(call(study.client, "diagnostics", **study.inputs))

    assert study.run("effects", followUp="effects")["verdict"].endswith("with frail.")
    policy = {"followUp": "policy", "treating": {"cost": 1, "depth": 1}}
    assert study.run("policy", **policy)["verdict"] == study.repeated(**policy)["more"].rule
    saved = study.client.post("/api/download/rows", json=study.inputs | policy).content
    saved = pd.DataFrame(csv.DictReader(io.StringIO(saved.decode("utf-8-sig"))))
    assert set(saved["name"]) == {"'=1+1", "plain"} and saved["row"][0] == "1"
    assert (saved["treat"] == "True").tolist() == (rows["frail"] == 1).tolist()
    assert np.abs(saved["effect"].astype(float) - 2 * rows["frail"]).mean() < 0.3
    refusal = study.end("policy", followUp="policy", treating={"depth": 9})["error"]
    assert refusal.startswith("“Questions asked” (in Estimate)")

    refuting = {"followUp": "refutation", "refuting": {"outcomes": ["earlier"]}}
    assert study.run("refutation", **refuting)["look"] == "good"
    study.set(estimating={"adjust": ["frail"]})
    assert study.run("refutation", **refuting)["look"] == "warning"


def test_codes_missing_values_clusters_and_weights_reach_a_trials_ratio(study):
    random = np.random.default_rng(1)
    arm, site = random.integers(2, size=(800,)), np.arange(800) % 40
    cured = np.where(np.arange(800) < 50, 9, random.random(800) < 0.3 + 0.3 * arm)
    rows = pd.DataFrame({"arm": arm, "cured": cured, "site": site, "w": 1 + random.random(800)})
    table = study.table("trial.csv", rows, missing_codes={"cured": [9]})
    chosen = {"missing": "complete-case", "cluster": "site", "survey_weights": "w", "level": 0.9}
    study.set(table=table, query="RR(arm, cured)", design="randomised", estimating=chosen)
    found = study.answers(2)
    assert "leaving out 50" in dict(found["facts"])["Rows"] and "90%" in found["interval"]
    code = call(study.client, "script", **study.inputs)["code"]
    assert all(f"{name}={value!r}" in code for name, value in chosen.items())


def test_a_duration_brings_a_horizon_and_the_risk_curves(study):
    random = np.random.default_rng(2)
    arm, censored = random.integers(2, size=500), random.uniform(1, 4, 500)
    death = random.exponential(2 + 2 * arm)
    rows = pd.DataFrame({"arm": arm, "died": death < censored, "years": np.fmin(death, censored)})
    study.set(table=study.table("t.csv", rows), query="ATE(arm, died)", design="randomised")
    assert study.offered()["duration"] == ["years"] and "horizon" not in study.offered()
    study.set(estimating={"duration": "years", "horizon": 2})
    found = study.answers(np.exp(-1) - np.exp(-0.5))
    assert "had everyone been" in captions(found) and found["followUps"] == []
    # Where censoring cannot be allowed for, there is a refusal and no answer that ignores it.
    assert "leave" in study.end("estimate", design="parallel-trends")["error"]


def test_another_sheet_has_its_own_columns(study):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        studies.cohort().to_excel(writer, sheet_name="main", index=False)
        studies.panel()[:9].to_excel(writer, sheet_name="towns", index=False)
    table = study.client.post("/api/upload?name=b.xlsx", content=book.getvalue()).json()["table"]
    found = call(study.client, "header", table=table | {"options": {"sheet": "towns"}})
    assert "relief" in table["header"] and found["header"] == ["town", "year", "law", "jobs"]


def test_a_threshold_gives_the_jump_and_its_own_checks(study):
    score, noise = np.random.default_rng(3).normal(size=(2, 1500))
    rows = pd.DataFrame(
        {"score": score, "aid": score >= 0, "pay": score + 2 * (score >= 0) + noise}
    )
    study.set(table=study.table("t.csv", rows), query="ATE(aid, pay)", design="continuity")
    found = study.set(estimating={"running": "score", "cutoff": 0}).answers(2)
    assert "jump" in captions(found) and found["followUps"] == ["refutation"]


@pytest.mark.parametrize("design", ["randomised", "graph"])
def test_a_population_column_carries_a_trial_over(study, design):
    trial, survey = studies.trial_and_survey()
    rows = pd.concat([trial.assign(S=1), survey.assign(S=0)])
    study.set(table=study.table("t.csv", rows), query="ATE(X, Y)", design=design)
    study.set(source="dag { S -> Z -> Y; X -> Y }", estimating={"adjust": ["Z"]})
    offers = call(study.client, "populations", **study.inputs)["populations"]
    assert offers == [["S=0", "S = 0"], ["S=1", "S = 1"]]
    offered = study.set(query="ATE(X, Y | S=0)").answers(studies.IN_SURVEY)["followUps"]
    for name in "effects", "policy", "refutation":
        assert ("result" in study.end(name, followUp=name)) == (name in offered), name


def test_regimes_and_tiers_direct_edges(study):
    a, b, c = np.random.default_rng(4).normal(size=(3, 600))
    run = np.where(np.arange(600) < 300, "watched", "pushed")
    b = np.where(run == "pushed", 2 * b, a + b)
    rows = pd.DataFrame({"A": a, "B": b, "C": b + c, "run": run})
    table = study.table("t.csv", rows)
    assert call(study.client, "regimes", table=table, column="run")["values"] == sorted({*run})
    assert "regimes at most" in call(study.client, "regimes", table=table, column="A")["error"]
    targets = {"watched": [], "pushed": ["B"]}
    study.set(table=table | {"options": {"regime": "run", "targets": targets}})
    study.set(search={"method": "order", "resamples": 0})
    assert [e["edge"] for e in study.run("learned")["edges"]] == [
        ["A", "->", "B"],
        ["B", "->", "C"],
    ]
    study.set(
        table=table | {"options": {"columns": ["B", "C"]}}, knowledge={"tiers": [["C"], ["B"]]}
    )
    assert study.repeated()["answer"].graph.edges == (("C", "->", "B"),)


def test_a_link_that_changes_is_listed_and_drawn(study):
    rain, noise = np.random.default_rng(5).normal(size=(2, 600))
    river = np.where(np.arange(600) < 300, 1, -1) * np.roll(rain, 1) + noise
    rows = pd.DataFrame({"day": range(600), "rain": rain, "river": river})
    study.set(table=study.table("t.csv", rows, time="day"), search={"resamples": 0, "max_lag": 1})
    found = study.run("learned")
    assert [row[:3] for row in found["changes"]["rows"]] == [["rain", "river", "1"]] * 2
    assert len(found["charts"]) == 1


def test_a_root_cause_is_found_however_its_rows_are_named(study):
    rows = studies.outage()
    study.set(table=study.table("t.csv", rows), source="dag { load -> queue -> delay }")
    by_table = {
        "table": study.table("a.csv", rows[:300]),
        "unusual": study.table("b.csv", rows[300:]),
    }
    verdicts = set()
    for picked, more in [
        ({"picking": "value", "marker": "week", "mark": "bad"}, {}),
        ({"picking": "number", "first": 301, "last": 340}, {}),
        ({"picking": "table"}, by_table),
    ]:
        more["attributing"] = {"target": "delay", **picked}
        found = study.run("causes", **more)
        assert found["cause"] == "queue" == study.repeated(**more)["answer"].root_cause
        verdicts.add(found["verdict"])
    assert len(verdicts) == 1
    beyond = {"target": "delay", "picking": "number", "first": 341}
    assert "“First row”" in study.end("causes", attributing=beyond)["error"]


def test_a_graph_lists_direct_effect_sets_and_verma_constraints(client):
    mediated = "dag { X [exposure]; Y [outcome]; X -> M -> Y; X -> Y; C -> M; C -> Y }"
    [names] = call(client, "detours", source=mediated)["direct"]["items"]
    assert sorted(names) == ["C", "M"]
    [verma] = call(client, "detours", source="dag { A -> B -> C -> D; B <-> D }")["verma"]["items"]
    assert re.fullmatch(r"A . D \| do\(C\)", verma)


@pytest.mark.parametrize(
    "message",
    [
        'To assume that they are missing at random, pass missing="mar".',
        'for the effect there, use assume="continuity", running="age", cutoff=65.',
        'measure the hidden cause, or use assume="parallel-trends".',
        "To keep every number, read the table with missing_codes={'age': []}.",
        "If the rows are independent, pass cluster=False.",
        "name the confounders in `adjust` ([] for a randomised trial).",
    ],
)
def test_advice_names_a_control_and_no_argument(message):
    assert "“" in worded(message) and not re.search(r"[`=\[]", worded(message))

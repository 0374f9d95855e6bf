import json
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import whyfore as wf
from whyfore.cli.app import main

MODEL = "U ~ Normal(0, 1)\nZ = Normal(0, 1)\nX = Bernoulli(0.3 + 0.4 * (Z > 0))\nY = 2 * X + Z + U"
GRAPH = "'Z -> X -> Y; Z -> Y'"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("model.txt").write_text(MODEL)
    wf.SCM(MODEL).sample(500).to_csv("data.csv", index=False)

    def run(line, status=0):
        assert main(shlex.split(line)) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


def answer(run, line):
    return json.loads(run(f"{line} --json").out)


def test_a_graphs_constraints_and_direct_effect(run):
    verma = "'A -> B -> C -> D; B <-> D'"
    assert run(f"implied {verma}").out.splitlines() == ["A ⊥ C | B", "A ⊥ D | do(C)"]
    assert answer(run, f"implied {verma}")["verma"][0]["fixed"] == ["C"]
    mediated = "'X -> M -> Y; X -> Y' X Y --effect direct"
    assert answer(run, f"adjust {mediated}")["sets"] == [["M"]]
    assert answer(run, f"adjust {mediated} --given M")["valid"]


def test_analyze_writes_a_report_and_keeps_notes_off_standard_output(run):
    printed = run(f"analyze data.csv 'ATE(X, Y)' --graph {GRAPH} -o report.html")
    assert printed.out.splitlines()[0] in Path("report.html").read_text(encoding="utf-8")
    assert "Note:" not in printed.out
    assert "Wrote report.html" in printed.err


def test_the_commands_that_read_a_table(run):
    low, high = answer(run, f"estimate data.csv 'ATE(X, Y)' --graph {GRAPH} --level 0.99")[
        "interval"
    ]
    assert low < 2 < high
    assert answer(run, "check data.csv --graph 'Z -> X -> Y'")["rejected"]
    Path("known.txt").write_text("tier: Z\ntier: X\ntier: Y")
    found = answer(
        run, "discover data.csv --method pc --knowledge known.txt --resamples 4 -o g.dot"
    )
    assert {edge["probability"] for edge in found["edges"]} == {1}
    assert answer(run, f"compare g.dot {GRAPH}")["shd"] == 0


def test_a_table_of_counts_and_one_of_experiments(run):
    Path("counts.csv").write_text("X;Y;n;remark\n0;0;80;1\n0;1;20;x\n1;0;40;2\n1;1;60;3\n")
    effect = answer(run, "estimate counts.csv 'ATE(X, Y)' --graph 'X -> Y' --weights n")
    assert effect["value"] == pytest.approx(0.4)
    Path("trial.csv").write_text("X,Y,n,arm\n0,0,80,t\n0,1,20,t\n1,0,40,t\n1,1,60,t\n")
    options = """--weights n --regime arm --targets '{"t": ["X"]}'"""
    effect = answer(run, f"estimate trial.csv 'ATE(X, Y)' --graph 'X -> Y; X <-> Y' {options}")
    assert effect["value"] == pytest.approx(0.4)


def test_the_commands_that_need_only_a_graph(run):
    assert answer(run, "separated 'A -> C <- B; C -> D' A B --given D")["path"] == ["A", "C", "B"]
    assert "is d-separated from" in run("separated 'A -> C <- B' A B").out
    assert answer(run, f"adjust {GRAPH} X Y")["sets"] == [["Z"]]
    assert "No set" in run("adjust 'X -> Y; X <-> Y' X Y").out
    assert not answer(run, f"adjust {GRAPH} X Y --given")["valid"]
    assert "rule 2" in run(f"identify {GRAPH} 'P(Y | do(X))' --steps").out
    assert run(f"identify {GRAPH} 'P(Y | do(X))' --latex").out.startswith(r"\sum")
    bow = "identify 'X -> Y; X <-> Y' 'P(Y | do(X))'"
    assert not answer(run, bow)["identifiable"]
    assert answer(run, f"{bow} --experiment X")["identifiable"]
    run(f"convert {GRAPH} -o g.gml")
    assert wf.read_graph("g.gml") == wf.Graph(GRAPH.strip("'"))


def test_the_commands_that_use_a_model(run):
    assert float(run("query model.txt 'ATE(X, Y)'").out) == pytest.approx(2, abs=0.02)
    run("simulate model.txt -n 50 --do X=1 -o rows.parquet")
    assert pd.read_parquet("rows.parquet")["X"].tolist() == [1] * 50
    run("simulate --variables 4 -n 7 -o random.csv --truth truth.dag")
    assert set(pd.read_csv("random.csv")) == set(wf.read_graph("truth.dag").nodes)


def test_a_name_is_no_formula_in_a_spreadsheet(run):
    run("""simulate '"=cmd()" = Normal(0, 1)' -n 3 -o rows.csv""")
    assert Path("rows.csv").read_text().startswith("'=cmd()")
    assert wf.read_table("rows.csv").columns == ("=cmd()",)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"analyze data.csv 'ATE(Xx, Y)' --graph {GRAPH}", "did you mean 'X'"),
        ("analyze data.csv 'ATE(X, Y)' --graph 'Zz -> X -> Y'", "did you mean 'Z'"),
        ("analyze data.csv 'ATE(X, Yy)'", "did you mean 'Y'"),
        ("estimate data.csv 'ATE(X, Y)' --graph 'X -> Y -> X'", "cycle"),
        ("separated 'A -> B -> C -> A' A B", "cycle"),
        ("discover empty.csv", "is empty"),
        ("discover word.csv", "'Y', 'high' at row 2"),
        ("discover gone.csv", "Cannot read gone.csv"),
        ("check data.csv --graph gone.dag", "Cannot read gone.dag"),
        ("discover data.csv -o data.csv", "also an input"),
        ("simulate model.txt -o model.txt", "also an input"),
        ("analyze data.csv -o report.pdf", ".html"),
        ("discover data.csv --resamples many", "--resamples"),
        ("discover data.csv --option knowledge=3", "knowledge"),
        ("discover data.csv --option data=3", "data"),
        ("disover", "disover"),
    ],
)
def test_a_refusal_is_one_sentence_and_status_2(run, line, message):
    Path("empty.csv").touch()
    Path("word.csv").write_text("X,Y\n1,2.5\n2,high\n3,1.5\n")
    before = Path("data.csv").read_bytes()
    printed = run(line, status=2)
    assert printed.out == ""
    assert message in printed.err
    assert printed.err.count("\n") == 1
    assert Path("data.csv").read_bytes() == before


@pytest.mark.parametrize(
    "arguments", [["--help"], ["--version"], ["separated", "A -> B", "A", "B"]]
)
def test_small_questions_load_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "whyfore", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert not loaded & {"pandas", "scipy", "numba", "sklearn", "networkx", "matplotlib"}


def test_each_kind_of_column_can_be_declared(run, monkeypatch):
    Path("kinds.csv").write_text("a,b,c,d,e,f\n1,1,1,1,1,low\n2,2,2,2,1,top\n3,3,3,3,1,mid\n")
    tables = []
    monkeypatch.setattr(wf, "discover", lambda table: tables.append(table) or table)
    kinds = "--continuous a --count b --ordinal c --nominal d --binary e"
    run(f"discover kinds.csv {kinds} --ranked f low mid top")
    run("discover kinds.csv --numeric a --category b")
    new, old = ([column.kind for column in table.schema.values()] for table in tables)
    assert new == ["continuous", "count", "ordinal", "nominal", "binary", "ordinal"]
    assert tables[0].schema["f"].levels == ("low", "mid", "top")
    assert old[:2] == ["continuous", "nominal"]
    assert "a is declared as two types" in run("discover kinds.csv --count a --binary a", 2).err
    assert "'top' at row 2 (line 3)" in run("discover kinds.csv --ranked f low mid", 2).err


def test_the_main_job_starts_without_the_compiler(tmp_path):
    report = str(tmp_path / "report.html")
    job = ["analyze", "examples/nhefs.csv", "--graph", "examples/nhefs.dag", "-o", report]
    script = f"import sys, whyfore.cli.app as a; a.main({job}); sys.exit('numba' in sys.modules)"
    root = Path(__file__).parents[2]
    assert subprocess.run([sys.executable, "-c", script], cwd=root, check=False).returncode == 0

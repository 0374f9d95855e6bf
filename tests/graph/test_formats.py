import contextlib
import json
import random
from itertools import pairwise

import networkx as nx
import pygraphviz
import pytest

import whyfore as wf
from whyfore.graph.formats.files import as_graph, export_graph, parse_graph
from whyfore.graph.formats.writing import FORMATS
from whyfore.graph.graph import Graph

BOTH_WAYS = [name for name, format in FORMATS.items() if format.reader and format.writer]
WHOLE = ["dagitty", "dot", "gml", "graphml", "json", "tetrad"]
NAMES = [
    *['say "no"', "two words", "<b>&amp;</b>", "흡연 여부", "back\\slash\\", "=1+1", "'-2", "o"],
    *["a;b,c", "[x|y:z]", "(U)", "A -> B", "dag", "1", "n0", "50%", "$x_1$", "#", "source", "()"],
    *["Graph Nodes:", "a --> b", "it's", "\\u0041", "\\N", "@"],
]
RICH = Graph('pag { A [e, pos="1.5,-2"]; U [l]; S [s]; A o-> B <-> U -> S; C o-o A; C -- E --o F }')


def test_real_files(shared, tmp_path):
    folder = shared / "graph-files"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        graph = wf.read_graph(folder / name)
        found = {flag: sorted(names) for flag, names in graph.flags.items()}
        found |= {
            "nodes": len(graph.nodes),
            "edges": len(graph.edges),
            "note": expected.get("note"),
        }
        found["not_directed"] = sum(mark != "->" for _, mark, _ in graph.edges)
        assert {key: found[key] for key in expected} == expected, name
        text = (folder / name).read_text(encoding="utf-8")
        (tmp_path / "unnamed").write_text(text, encoding="utf-8-sig", newline="\r\n")
        assert wf.read_graph(tmp_path / "unnamed").to_dict() == graph.to_dict(), name


@pytest.mark.parametrize("format", BOTH_WAYS)
def test_any_name_survives(format, tmp_path):
    path = tmp_path / f"graph{FORMATS[format].suffixes[0]}"
    graphs = [Graph.from_edges(pairwise(NAMES), "alone")]
    graphs += [Graph.from_edges([(name, "Z")]) for name in NAMES]
    graphs += [Graph.from_edges([("Z", "two\nlines")])] + [Graph.from_edges([], n) for n in NAMES]
    for graph in graphs:
        graph.write(path)
        assert wf.read_graph(path) == graph


@pytest.mark.parametrize("format", BOTH_WAYS)
def test_a_graph_is_written_whole_or_refused(format):
    texts = ["A -> B; A <-> B", "A <-> B", "A -- B -- C", "A -> B -- C; A -> C", "mag { A -> B }"]
    texts += ["U [latent]; U -> A", "A -> S [selected]", "A o-> B", 'kind="cyclic"; A -> B -> A']
    for graph in [RICH, *map(Graph, texts)]:
        try:
            text = export_graph(graph, format)
        except wf.WhyforeError:
            assert format not in WHOLE
        else:
            assert parse_graph(text) == graph
            assert format not in WHOLE or parse_graph(text).kind == graph.kind


@pytest.mark.parametrize("format", WHOLE[:-1])
def test_roles_and_positions_survive(format):
    copy = parse_graph(export_graph(RICH, format))
    assert (copy.roles, copy.positions) == (RICH.roles, RICH.positions)


def test_other_libraries_read_what_is_written():
    graph = Graph.from_edges([('say "no"', "흡연 여부"), ("흡연 여부", "a<b")])
    expected = {edge[::2] for edge in graph.edges}
    assert set(nx.parse_gml(export_graph(graph, "gml")).edges) == expected
    assert set(nx.parse_graphml(export_graph(graph, "graphml")).edges) == expected
    assert set(pygraphviz.AGraph(string=export_graph(graph, "dot")).edges()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'digraph { U [observed="no"]; U -> {A B}; A:e -> B [dir=both] }',
            "U [latent]; U -> {A B}; A <-> B",
        ),
        ("/* x */ digraph { edge [dir=none]; A -> B; A -> C [style=invis] }", "A -- B; C"),
        ("digraph { 0 [label=X]; 1 [label=<<i>Y</i>>]; 0 -> 1 [dir=back] }", "X <- Y"),
        ("digraph { subgraph cluster_a { label=A; X; Y } X -> Y [weight=1e-05] }", "X -> Y"),
        ("digraph { X -> Y; X <-> Y }", "X -> Y; X <-> Y"),
        ("Graph Nodes:\nA;(U);B\n\nGraph Edges:\n1. A --> B dd nl\n", "pag { U [latent]; A -> B }"),
        ('[1] "[A][B|A]\n  [C|A:B]"', "A -> B -> C <- A"),
        ("A%20a E @1,-2\nB O\nU U\n\nA%20a B U\nU A%20a", 'U [latent]; U <-> "A a" -> B'),
        ("My graph\n\nFrom;To;Weight\n A ; B ;0,5\n;;\nC;;\n", "A -> B; C"),
        ("```csv\nfrom,to\nE\u0301 a,B\nÉ\xa0a,C\n```", '"É a" -> {B C}'),
        ("A,B\nB,C\n", "A -> B -> C"),
        ("source,mark,target,lag\nX,->,Y,2\nX,--,Y,0\n", "X(t-2) -> Y(t) -- X(t)"),
        (";A;B\nB;0;0\nA;0;0,7\n", "A -> B"),
        ("A,B,C\n0,1,0\n1,0,1\n0,1,0\n", "A -- B -- C"),
        ("A,B\n0,-1\n1,0\n", "A -> B"),
        ("A,B\n0,2\n3,0\n", "A -> B"),
    ],
)
def test_files_as_other_tools_save_them(text, expected):
    assert parse_graph(text) == Graph(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("digraph {\n A -> ; }", "line 2, column 7"),
        ("digraph {\n A -> B", "line 2, column 8"),
        ("graph [\n node [ id ? ] ]", "line 2, column 12"),
        ("<graphml>\n <graph></graphml>", "line 2, column 11"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> C", "line 4, column 10"),
        ("[A]\n[B:A]", "line 2, column 3"),
        ("A 1\nB 1\n\nA C", "line 4, column 3"),
        ("A,B,C\n0,1,0\n0,0,x\n0,0,0", "line 3, column 3"),
        ("source,target,mark\nA,B,=>", "line 2, column 3"),
        ("A,B\n0,2\n1,0\n", "opposite marks"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><graphml/>', "entities"),
        ("digraph " + "{" * 3000 + "}" * 3000, "limit of 100"),
        ("graph [" + "a [" * 3000, "GML"),
    ],
    ids=range(13),
)
def test_faults_are_located(text, message):
    with pytest.raises(wf.WhyforeError, match=message):
        parse_graph(text)


@pytest.mark.parametrize("format", BOTH_WAYS)
def test_damaged_text_gives_a_graph_or_a_refusal(format):
    rng = random.Random(0)
    text = export_graph(RICH if format in WHOLE else Graph('A -> "b c" -> D; E'), format)
    pieces = [
        *'"\\{}[]()<>;,|:=-@&%\n\t\0 01',
        "",
        "nan",
        "1e999",
        "&#0;",
        "&#99999999;",
        "kind",
        "9" * 5000,
    ]
    for _ in range(300):
        damaged = text
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(damaged) + 1)
            damaged = (
                damaged[:start] + rng.choice(pieces) + damaged[start + rng.choice([0, 1, 5]) :]
            )
        with contextlib.suppress(wf.WhyforeError):
            graph = parse_graph(damaged, rng.choice([format, None]))
            assert Graph(str(graph)) == graph


def test_a_cyclic_file_can_be_converted_but_not_reasoned_on():
    graph = parse_graph("A -> B -> C -> A")
    assert graph.kind == "cyclic"
    assert Graph(str(graph)) == graph
    for verb in (wf.separated, wf.adjustment_sets, wf.separators, wf.instruments):
        with pytest.raises(wf.WhyforeError, match="A -> B -> C -> A"):
            verb(graph, "A", "B")


def test_a_refused_write_leaves_the_file_alone(tmp_path):
    path = tmp_path / "graph.bn"
    path.write_text("[A]")
    with pytest.raises(wf.WhyforeError, match="cannot record the edge A <-> B"):
        Graph("A <-> B").write(path)
    assert as_graph(str(path)) == as_graph("A") == Graph("A")
    with pytest.raises(wf.WhyforeError, match="names no format"):
        RICH.write(tmp_path / "graph.docx")
    with pytest.raises(wf.WhyforeError, match="Cannot read"):
        as_graph("missing.dag")


def test_names_are_not_formulas_in_a_spreadsheet():
    for format in ("edgelist", "adjacency"):
        assert '"\'=1+1"' in export_graph(Graph('"=1+1" -> B'), format)


@pytest.mark.parametrize(
    ("rows", "meant"),
    [
        ('"A","B"\n"B",NA\n"A",NA\n"C",NA', "A -> B; C"),
        ("A,B,directed\nB,NA,NA\nC,NA,NA", "A -> B; C"),
        ('"A","B"\n"B","NA"', "A -> B -> NA"),
        ("A,NA\nNA,B", "A -> NA -> B"),
        ("A,B\nA,NA", "A -> B; A -> NA"),
        ('="01",="02"', '"01" -> "02"'),
    ],
)
def test_an_edge_list_tells_a_node_named_na_from_an_empty_cell(tmp_path, rows, meant):
    (path := tmp_path / "edges.csv").write_text(f"source,target,mark\n{rows}\n")
    assert wf.read_graph(path) == wf.Graph(meant)

"""The manual's examples run, its links lead somewhere, and its lists match the source."""

import ast
import importlib.util
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import whyfore as wf
from benchmarks.__main__ import PAGE, write_into
from benchmarks.harness import Results
from whyfore.discovery.methods import METHODS
from whyfore.query.effects import ESTIMANDS
from whyfore.stats.scores.registry import SCORES

ROOT = Path(__file__).parent.parent
DOCS, SOURCE = ROOT / "docs", ROOT / "src/whyfore"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def text_of(path):
    return path.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", text_of(page), re.S | re.M)


def prose_of(page):
    return re.sub(r"^```.*?^```", "", text_of(page), flags=re.S | re.M)


def links_of(page):
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", prose_of(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks_of(page):
        if re.search("deci|-mlp|gran-dag|dag-gnn|neural-", block) and not importlib.util.find_spec(
            "jax"
        ):
            pytest.skip("the extra `neural` is not installed")
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


def test_every_page_is_linked_from_the_readme_or_the_reference_index():
    indexes = ROOT / "README.md", DOCS / "reference/index.md"
    assert set(PAGES[1:]) <= {target for index in indexes for target, _ in links_of(index)}


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"`(?:wf\.)?(\w+)`", text_of(DOCS / "reference/index.md")))
    assert set(wf.__all__) <= listed


def test_measured_figures_stand_on_one_page_which_names_every_suite():
    assert [page for page in PAGES if "<!-- benchmark:" in text_of(page)] == [PAGE]
    suites = {path.stem for path in (ROOT / "benchmarks/suites").glob("[!_]*.py")}
    assert suites <= set(re.findall(r"`(\w+)`", prose_of(PAGE)))


def test_a_suite_writes_its_own_table_and_no_other(tmp_path):
    page, other = tmp_path / "page.md", "\nWords.\n\n<!-- benchmark: b -->\n| kept |\n"
    page.write_text(f"<!-- benchmark: a -->\n| old |\n| --- |\n{other}")
    write_into(page, Results("a", ["time"], [["1 s"]]))
    assert page.read_text() == f"<!-- benchmark: a -->\n| time |\n| --- |\n| 1 s |\n{other}"
    with pytest.raises(SystemExit, match="no place"):
        write_into(page, Results("c", ["time"], []))


def note_codes_in(module):
    """The codes that it makes: each a literal at the call, or a constant of the module."""
    tree = ast.parse(text_of(module))
    constants = {
        ast.unparse(one.targets[0]): one.value for one in tree.body if type(one) is ast.Assign
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "Note":
            code = constants.get(ast.unparse(node.args[0]), node.args[0])
            if isinstance(code, ast.Constant):
                yield code.value
            else:  # it may only pass on a code that was made elsewhere
                assert re.match(r"(\w+\.)?code\b", ast.unparse(code)), module


def test_the_reference_lists_each_note_code_once():
    cells = re.findall(r"^\| (`.*?) \|", text_of(DOCS / "reference/notes.md"), re.M)
    listed = re.findall("`(.*?)`", " ".join(cells))
    made = {code for module in SOURCE.rglob("*.py") for code in note_codes_in(module)}
    assert set(listed) == made
    assert len(listed) == len(made)


def test_every_paper_that_the_source_cites_is_listed():
    source = "\n".join(map(text_of, [*SOURCE.rglob("*.py"), *SOURCE.rglob("papers.toml")]))
    cited = re.findall(r"(?:doi|arXiv):((?:\(\w+\)|[\w./-])+\w)", source)
    page = text_of(DOCS / "references.md")
    assert cited
    assert [paper for paper in cited if f"/{paper})" not in page] == []


def paths_in(text):
    return re.findall(r"`([\w./]+(?:/|\.pyi?|\.js))`", text)


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_every_path_that_a_developer_is_given_exists(page):
    """A path is under the source, the root, or a folder that its row or paragraph names first."""
    for passage in re.split(r"\n\n|\n(?=\|)", prose_of(DOCS / page)):
        folders = [SOURCE, ROOT]
        for path in paths_in(passage):
            found = [folder / path for folder in folders if (folder / path).exists()]
            assert found, path
            folders += found


def test_the_architecture_names_every_layer_and_its_folders():
    rows = re.findall(r"^\| `.*", text_of(DOCS / "architecture.md"), re.M)
    for package in [*SOURCE.glob("*/__init__.py"), *SOURCE.glob("*/*/__init__.py")]:
        folders = {f"{part}/" for part in package.parent.relative_to(SOURCE).parts}
        assert any(folders <= set(paths_in(row)) for row in rows), package


def test_the_contributors_examples_work_with_one_line_each(monkeypatch):
    files = {}
    exec("\n".join(blocks_of(DOCS / "contributing.md")), files)
    monkeypatch.setitem(ESTIMANDS, "RR", files["RR"])
    monkeypatch.setitem(SCORES, "plain", files["PlainBic"])
    monkeypatch.setitem(METHODS, "marginal", "marginal")
    monkeypatch.setitem(sys.modules, "whyfore.discovery.marginal", SimpleNamespace(**files))
    trial = wf.SCM("X = Bernoulli(0.5); Y = Bernoulli(0.2 + 0.4 * X)")
    assert trial.query("RR(X, Y)") == pytest.approx(3)
    assert wf.estimate(trial.sample(9000), "RR(X, Y)", trial.graph).value == pytest.approx(3, 0.1)
    model = wf.SCM("A = Normal(0, 1); B = Normal(0, 1); C = A + B + Normal(0, 1)")
    rows = model.sample(1000)
    assert wf.discover(rows, "ges", score="plain").graph == model.graph
    assert wf.discover(rows, "marginal", least=0.3).graph == wf.Graph("A -- C -- B")


def test_the_guide_shows_what_its_examples_print(capsys):
    page = DOCS / "guide/graphs.md"
    exec("\n".join(blocks_of(page)), {})
    printed, shown = capsys.readouterr().out, re.findall(r"```text\n(.*?)```", text_of(page), re.S)
    assert shown
    assert [text for text in shown if text not in printed] == []

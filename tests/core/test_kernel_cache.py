"""The cache of compiled kernels, from one process to the next."""

import os
import subprocess
import sys

import pytest

from whyfore.core import kernel_cache

FILES = {
    "constants.py": """
from typing import NamedTuple
import numpy as np
SCALE, OFFSET, TABLE, UNUSED = 2, 100, np.array([1000]), 0
class Pair(NamedTuple):
    first: int
    second: int
""",
    "callee.py": """
import constants
from constants import SCALE, TABLE
from whyfore.core.compiling import kernel
@kernel
def scaled(x):
    return SCALE * x + constants.OFFSET + TABLE[0]
""",
    "caller.py": """
import numba
from callee import scaled
from constants import Pair
from whyfore.core.compiling import c_function, kernel, separate
@kernel
def outer(pair):
    return scaled(pair.first)
@separate
def exported(x: int) -> int:
    return scaled(x)
print(outer(Pair(1, 5)), c_function(exported, numba.int64(numba.int64)).ctypes(1))
""",
}


@pytest.fixture
def project(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def run(project, before="", after="", **settings):
    """What the caller prints, and whether it compiled."""
    home = {"XDG_CACHE_HOME": str(project / "home"), "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(
        [sys.executable, "-B", "-c", f"{before}\nimport caller\n{after}"],
        cwd=project,
        env={**os.environ, **home, **settings},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("\n") == done.stderr.count("Compiling") <= 1
    return done.stdout.strip(), "Compiling" in done.stderr


def edit(path, old, new):
    """An edit that leaves the file's time as it was."""
    stat = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def test_any_edit_that_a_kernel_depends_on_is_noticed_and_no_other(project):
    assert run(project) == ("1102 1102", True)
    edit(project / "constants.py", "]), 0", "]), 7")
    edit(project / "callee.py", "@kernel", "# A comment moves the lines.\n@kernel")
    assert run(project) == ("1102 1102", False)
    for file, old, new, printed in [
        ("callee.py", "SCALE * x", "SCALE + x", "1103 1103"),
        ("constants.py", "= 2,", "= 3,", "1104 1104"),
        ("constants.py", " 100,", " 200,", "1204 1204"),
        ("constants.py", "[1000]", "[3000]", "3204 3204"),
        ("constants.py", "first: int\n    second", "second: int\n    first", "3208 3204"),
    ]:
        edit(project / file, old, new)
        assert run(project) == (printed, True)


def test_a_constant_patched_in_one_process_does_not_reach_the_next(project):
    patch = "import callee; callee.SCALE = 9; callee.scaled(1); callee.SCALE = 2"
    assert run(project, patch)[0] == "1109 1109"
    assert run(project)[0] == "1102 1102"
    run(project, after="import callee; callee.SCALE = 9; callee.scaled(1.0)")
    assert run(project, after="print(caller.scaled(1.0))")[0].endswith("1102.0")


def test_damaged_entries_are_compiled_again(project):
    run(project)
    cut, emptied, flipped = project.glob("__pycache__/*.kernel")
    cut.write_bytes(cut.read_bytes()[:500])
    emptied.write_bytes(b"")
    content = flipped.read_bytes()
    flipped.write_bytes(content[:900] + bytes([content[900] ^ 1]) + content[901:])
    assert [run(project) for _ in "12"] == [("1102 1102", True), ("1102 1102", False)]


def test_separate_kernels_are_loaded_for_their_callers_or_else_compiled_again(project):
    (project / "caller.py").write_text("""
from constants import Pair
from whyfore.core.compiling import exported, separate
@separate
def difference(pair: Pair, more: float) -> tuple[float, bool]:
    return pair.first - pair.second + more, more > 0
@separate
def outer(pair: Pair) -> float:
    return difference(pair, 2)[0] * difference(pair, 0.5)[1]
print(exported(outer)(Pair(1, 5)))
""")
    assert [run(project) for _ in "12"] == [("-2.0", True), ("-2.0", False)]
    entries = sorted(project.glob("__pycache__/*.kernel"), key=lambda path: path.stat().st_mtime_ns)
    assert len(entries) == 2  # each once; that of `exported` lies beside its own source
    entries[-1].unlink()
    assert run(project) == ("-2.0", True)
    edit(project / "constants.py", "first: int\n    second", "second: int\n    first")
    assert run(project) == ("6.0", True)


def test_a_full_disk_costs_only_the_cache(project):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(project, full) == ("1102 1102", True)
    assert not [*project.glob("__pycache__/*"), *project.glob("home/whyfore/*")]


def test_a_read_only_folder_gives_way_to_the_users_own_or_to_none(project):
    for blocked in "__pycache__", "home":
        (project / blocked).touch()  # unlike permissions, this also stops root from writing
    assert run(project) == ("1102 1102", True)
    (project / "home").unlink()
    assert [run(project) for _ in "12"] == [("1102 1102", True), ("1102 1102", False)]


def test_the_users_numba_is_obeyed_and_left_alone(project):
    (project / "theirs.py").write_text("import numba\n@numba.njit(cache=True)\ndef f(): return 1")
    state = "{k: repr(v) for k, v in vars(numba.config).items() if k.isupper()}, dict(os.environ)"
    before, after = f"import numba, os; was = {state}", f"assert was == ({state})"
    chosen = {"NUMBA_CACHE_DIR": str(project / "chosen")}
    run(project, before, f"{after}; import theirs; theirs.f()", **chosen)
    assert len([*project.glob("chosen/whyfore/*.kernel")]) == 3
    assert [path.name[:8] for path in project.rglob("*.nbi")] == ["theirs.f"]
    assert run(project, NUMBA_BOUNDSCHECK="1", **chosen) == ("1102 1102", True)


def test_the_least_recently_used_entries_go_when_the_folder_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MAX_FOLDER_BYTES", 350)
    (tmp_path / "other.pyc").write_bytes(bytes(1000))
    for age, name in enumerate("abc"):
        kernel_cache.write_entry([tmp_path], name, bytes(100))
        os.utime(tmp_path / f"{name}.kernel", (age, age))
    assert kernel_cache.read_entry([tmp_path], "a") == bytes(100)
    kernel_cache.write_entry([tmp_path], "d", bytes(100))
    assert {path.stem for path in tmp_path.iterdir()} == {"a", "c", "d", "other"}


def test_the_packages_kernels_keep_their_digests_from_one_process_to_the_next():
    """One that named an object with an address in its `repr` would be compiled on every run."""
    script = """
import importlib, pathlib, whyfore
from whyfore.core.kernel_cache import source_digest
root = pathlib.Path(whyfore.__file__).parent
for path in sorted(root.rglob("*.py")):
    if "core.compiling import" in path.read_text("utf-8"):
        name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for value in vars(importlib.import_module(name)).values():
            if hasattr(value, "targetoptions"):
                print(value.__name__, source_digest(value))
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | seed, text=True)
        for seed in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    )
    assert "descend" in first and first == second

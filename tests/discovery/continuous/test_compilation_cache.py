"""Neural fits in new processes, with JAX's own count of what it compiled."""

import json
import subprocess
import sys

import pytest

pytest.importorskip("jax")

PRELUDE = """
import json, sys, jax, numpy as np, whyfore as wf
from pathlib import Path
from whyfore.discovery.continuous.neural import cache

root, events = Path(sys.argv[1]), []
folders = [root]
cache.cache_folders = lambda *_: folders  # Numba's kernels stay where they are
jax.monitoring.register_event_listener(lambda name, **_: events.append(name.rpartition("/")[2]))

def compiled():
    count = events.count("compile_requests_use_cache") - events.count("cache_hits")
    events.clear()
    return count
"""
FITS = """
counts = []
for method in ("notears-mlp", "dag-gnn", "gran-dag", "deci", "neural-granger"):
    table = np.random.default_rng({seed}).normal(size=({rows}, 2)) * {rows}
    own = dict(max_lag=1) if "granger" in method else {{}}
    wf.discover(table, method, steps=2, hidden=2, seed={seed}, **own)
    counts.append([len(events), compiled()])
print(json.dumps(counts))
"""
SMALL = """
from jax.experimental.compilation_cache import compilation_cache

def attempt():
    jax.clear_caches()
    with cache.cached_compilation():
        assert int(jax.jit(lambda x: x + 1)(1)) == 2
    return compiled()
"""


def run(script, folder):
    command = [sys.executable, "-W", "error", "-c", PRELUDE + script, str(folder)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all("Compiling" in line for line in done.stderr.splitlines()), done.stderr
    return json.loads(done.stdout)


def test_a_second_process_compiles_nothing_for_other_data_of_the_same_shape(tmp_path):
    first = run(FITS.format(seed=0, rows=100), tmp_path)
    second = run(FITS.format(seed=1, rows=101), tmp_path)
    assert all(compiled for _, compiled in first)
    assert all(asked and not compiled for asked, compiled in second)


def test_a_faulty_cache_costs_one_compilation_and_the_users_settings_stand(tmp_path):
    script = """
counts = dict(sound=[attempt(), attempt()])
stored = lambda: sorted(root.glob("jax/*"))
for path in stored():
    path.write_bytes(path.read_bytes()[:-20])
counts["damaged"] = [attempt(), attempt()]
before = stored()
jax.jit(lambda x: x * 3)(1)
compiled()
folders = before  # a file, under which nothing can be written
counts["unwritable"] = [attempt(), attempt()]
folders = [root]
compilation_cache.set_cache_dir(str(root / "own"))
counts["own"] = [attempt(), jax.config.jax_compilation_cache_dir == str(root / "own")]
assert stored() == before and jax.config.jax_persistent_cache_min_compile_time_secs == 1
print(json.dumps(counts))
"""
    expected = {"sound": [1, 0], "damaged": [1, 0], "unwritable": [1, 1], "own": [1, True]}
    assert run(SMALL + script, tmp_path) == expected

"""The processor time of the slowest slider move, on a program of the tutorials' size, against a tenth of a second."""

import json
import time

import mlirlab
from benchmarks import programs
from benchmarks.measure import Row
from mlirlab.api.log import model_of
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.widgets.pass_viewer import PassViewer

BUDGET_MS = 100


def slowest_change(name, view, control, values):
    times = []
    for value in values:
        start = time.process_time()
        view.change(control, value)
        times.append(time.process_time() - start)
    return Row(f"slowest move of {name}, against 0.1 s", max(times) * 1e3, BUDGET_MS, 1)


def explorer_rows(module, remark=""):
    explorer = module.tiles(sizes=[8, 8, 8])._live_view()
    explorer.refresh()  # as when it is displayed
    yield slowest_change(f"a tile size{remark}", explorer, explorer.sizes[0], range(2, 17))
    yield slowest_change(f"the tile{remark}", explorer, explorer.player, range(1, 20))
    yield slowest_change(f"the cache size{remark}", explorer, explorer.cache, range(explorer.cache.high + 1))


def rows(options):
    module = mlirlab.parse(programs.matmul(dict.fromkeys("ijk", 32)))
    yield from explorer_rows(module)
    yield from explorer_rows(mlirlab.parse(programs.matmul({"i": 1000, "j": 777, "k": 1531})), " (large matmul)")
    log = module.trace("tile{sizes=8,8,12},scf-for-loop-peeling,canonicalize,vectorize,to-loops")
    viewer = PassViewer(model_of(log))
    moves = [json.dumps({"snapshot": index}) for index in range(len(log))]
    yield slowest_change("the pass viewer", viewer, viewer.selection, moves)
    tiled = log[1].module
    accesses = tiled.tiles()._live_view()
    accesses.refresh()
    yield slowest_change("the access map", accesses, accesses.player, range(1, 20))
    recording = tiled.record("f", *random_arguments(tiled._function("f")))
    stepper = recording._live_view()
    yield slowest_change("the stepper", stepper, stepper.slider, range(2, 40))

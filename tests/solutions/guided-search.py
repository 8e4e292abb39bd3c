from functools import cache
from itertools import product


def search(space, model, measure):
    time = cache(measure)
    here = min(product(*space), key=model)
    while True:
        nearby = [here]
        for axis, values in enumerate(space):
            place = values.index(here[axis])
            for value in values[max(place - 1, 0) : place + 2]:
                nearby.append((*here[:axis], value, *here[axis + 1 :]))
        best = min(nearby, key=time)
        if best == here:
            return here
        here = best

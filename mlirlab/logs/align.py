"""Pairs the lines of two versions of a function, and decides which pairs differ.

Lines are first aligned with their names blanked. That makes each old value correspond to a new one. An aligned
line is then unchanged only if every name on it corresponds: renumbering is no change, but swapping operands is.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from operator import attrgetter
from typing import NamedTuple

from mlirlab.logs.lines import Line, Local

Key = Callable[[Line], Hashable]
Pair = tuple[int, int]
_HISTORY, _CONTEXT, _SHAPE, _OP_NAME = map(attrgetter, ("history", "context", "shape", "op_name"))
_CONTEXT_AND_LAYOUT = attrgetter("context", "layout")
_SMALL = 60  # lines; difflib takes quadratic time or worse, so it gets no more than this


class Row(NamedTuple):
    old: Line | None
    new: Line | None
    changed: bool = True
    renames: dict[str, str] | None = None  # if the new line is an edit of the old, the names on them that correspond


def align(old: list[Line], new: list[Line]) -> list[Row]:
    sure = [_unique(_HISTORY), _common_ends(_HISTORY), _common_ends(_CONTEXT), _unique(_CONTEXT_AND_LAYOUT)]
    pairs = _matches(old, new, [*sure, _unique(_CONTEXT), _in_order(_CONTEXT), _in_order(_SHAPE)])
    hunks = [(old[rows], new[columns]) for rows, columns in _gaps(pairs, len(old), len(new))]
    partners = _Partners(hunks)
    for i, j in pairs:
        partners.join_definitions(old[i], new[j])
    partners.join_moved()
    edits = [_edits(*hunk, partners) for hunk in hunks]
    kept = [partners.agree(old[i], new[j]) for i, j in pairs]
    rows: list[Row] = []
    for number, hunk in enumerate(edits):
        rows += [Row(a, b, True, partners.renames(a, b) if a and b and related else None) for a, b, related in hunk]
        if number < len(pairs):
            a, b = old[pairs[number][0]], new[pairs[number][1]]
            rows.append(Row(a, b, False) if kept[number] else Row(a, b, True, partners.renames(a, b)))
    return rows


Matcher = Callable[[list[Line], list[Line]], list[Pair]]


def _matches(old: list[Line], new: list[Line], matchers: Sequence[Matcher]) -> list[Pair]:
    """The surest matches first. Each later matcher sees only the gaps that are left."""
    if not (old and new and matchers):
        return []
    anchors = matchers[0](old, new)
    pairs: list[Pair] = []
    for number, (rows, columns) in enumerate(_gaps(anchors, len(old), len(new))):
        pairs += [(rows.start + i, columns.start + j) for i, j in _matches(old[rows], new[columns], matchers[1:])]
        pairs += anchors[number : number + 1]
    return pairs


def _gaps(pairs: list[Pair], old_count: int, new_count: int) -> Iterator[tuple[slice, slice]]:
    """The stretch before each pair, and the one after the last."""
    for (i, j), (next_i, next_j) in zip([(-1, -1), *pairs], [*pairs, (old_count, new_count)]):
        yield slice(i + 1, next_i), slice(j + 1, next_j)


def _unique(key: Key) -> Matcher:
    def match(old: list[Line], new: list[Line]) -> list[Pair]:
        counts = Counter(map(key, old)), Counter(map(key, new))
        return _longest_rising([(i, j) for i, j in _namesakes(old, new, key) if _once(key(old[i]), counts)])

    return match


def _common_ends(key: Key) -> Matcher:
    def match(old: list[Line], new: list[Line]) -> list[Pair]:
        room = min(len(old), len(new))
        head = next((k for k in range(room) if key(old[k]) != key(new[k])), room)
        tail = next((k for k in range(room - head) if key(old[~k]) != key(new[~k])), room - head)
        return [(k, k) for k in range(head)] + [(len(old) - k, len(new) - k) for k in range(tail, 0, -1)]

    return match


def _once(key: Hashable, counts: tuple[Counter[Hashable], ...]) -> bool:
    return counts[0][key] == counts[1][key] == 1


def _in_order(key: Key) -> Matcher:
    def match(old: list[Line], new: list[Line]) -> list[Pair]:
        if len(old) * len(new) > _SMALL**2:
            return _greedy(list(map(key, old)), list(map(key, new)))
        blocks = SequenceMatcher(None, list(map(key, old)), list(map(key, new)), autojunk=False).get_matching_blocks()
        return [(i + k, j + k) for i, j, size in blocks for k in range(size)]

    return match


def _greedy(old: list[Hashable], new: list[Hashable]) -> list[Pair]:
    """Walks both sides, and after a mismatch skips the fewest lines that bring them together again."""
    pairs: list[Pair] = []
    start_i = start_j = step = 0
    seen_old: dict[Hashable, int] = {}
    seen_new: dict[Hashable, int] = {}
    while start_i + step < len(old) or start_j + step < len(new):
        i, j, found = start_i + step, start_j + step, []
        if i < len(old):
            seen_old.setdefault(old[i], i)
        if j < len(new):
            seen_new.setdefault(new[j], j)
            found += [(seen_old[new[j]], j)] if new[j] in seen_old else []
        if i < len(old) and old[i] in seen_new:
            found.append((i, seen_new[old[i]]))
        step += 1
        if found:
            pairs.append(min(found, key=sum))
            start_i, start_j, step, seen_old, seen_new = pairs[-1][0] + 1, pairs[-1][1] + 1, 0, {}, {}
            if start_i == len(old) or start_j == len(new):
                break
    return pairs


def _namesakes(old: list[Line], new: list[Line], key: Key) -> list[Pair]:
    """The first old line with each key and the first new one, the second and the second, and so on."""
    waiting: dict[Hashable, list[int]] = {}
    for j in reversed(range(len(new))):
        waiting.setdefault(key(new[j]), []).append(j)
    return [(i, waiting[key(line)].pop()) for i, line in enumerate(old) if waiting.get(key(line))]


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    """The most pairs that keep their order on both sides, by patience sorting."""
    tops: list[int] = []
    chains: list[tuple] = [()]
    for pair in pairs:
        pile = bisect_left(tops, pair[1])
        tops[pile : pile + 1] = [pair[1]]
        chains[pile + 1 : pile + 2] = [(pair, chains[pile])]
    found, chain = [], chains[-1]
    while chain:
        found.append(chain[0])
        chain = chain[1]
    return found[::-1]


def _most_alike(old: list[Line], new: list[Line]) -> list[Pair]:
    """Pairs lines of the same op, in order, so that they have the most words in common."""
    words = {line: set(line.shape[:2000].split()) for line in old + new}
    names = [line.op_name for line in new]
    best: list[tuple[float, tuple[Pair, ...]]] = [(0.0, ())] * (len(new) + 1)  # for the old lines so far and new[:j]
    for i, line in enumerate(old):
        above, name, best = best, line.op_name, best[:1]
        for j, other in enumerate(new):
            best.append(max(best[j], above[j + 1]))
            if name == names[j]:
                likeness = len(words[line] & words[other]) / len(words[line] | words[other])
                best[-1] = max(best[-1], (above[j][0] + likeness, (*above[j][1], (i, j))))
    return list(best[-1][1])


def _edits(old: list[Line], new: list[Line], partners: "_Partners") -> list[tuple[Line | None, Line | None, bool]]:
    """Lays out one changed stretch, with lines of the same op side by side."""
    if not (old or new):
        return []
    pairs = _most_alike(old, new) if len(old) * len(new) <= _SMALL**2 else _in_order(_OP_NAME)(old, new)
    counts: tuple[Counter[Hashable], ...] = Counter(map(_OP_NAME, old)), Counter(map(_OP_NAME, new))
    rows: list[tuple[Line | None, Line | None, bool]] = []
    for number, (left, right) in enumerate(_gaps(pairs, len(old), len(new))):
        one_for_one = len(old) == len(new) and len(old[left]) == len(new[right])
        rows += [(a, b, one_for_one) for a, b in zip_longest(old[left], new[right])]
        rows += [(old[i], new[j], True) for i, j in pairs[number : number + 1]]
    for a, b, related in rows:
        if a and b and related and (len(old) == len(new) or _once(a.op_name, counts)):
            partners.join_definitions(a, b)
    return rows


class _Partners:
    """Which new value or block each old one has become."""

    def __init__(self, hunks: list[tuple[list[Line], list[Line]]]) -> None:
        self._hunks = hunks
        self._hunk_of = {line: number for number, (old, new) in enumerate(hunks) for line in old + new}
        self._partner: dict[Local, Local] = {}  # both ways
        self._latest: dict[int, tuple[Pair, Pair]] = {}

    def _join(self, old: Local, new: Local) -> None:
        if old not in self._partner and new not in self._partner:
            self._partner[old], self._partner[new] = new, old

    def join_definitions(self, old: Line, new: Line) -> None:
        before, after = old.defined, new.defined
        for first, second in zip(before, after):
            if len(before) == len(after) or (old.shape == new.shape and first.position == second.position):
                self._join(first, second)

    def join_moved(self) -> None:
        old, new = ([line for hunk in self._hunks for line in hunk[side]] for side in (0, 1))
        for key in (_HISTORY, _CONTEXT):
            for i, j in _namesakes(old, new, key):
                self.join_definitions(old[i], new[j])

    def agree(self, old: Line, new: Line) -> bool:
        for before, after in zip(old.locals, new.locals):
            if before not in self._partner and after not in self._partner:
                self._join_rewritten(before, after)
        return all(self._partner.get(before) is after for before, after in zip(old.locals, new.locals))

    def _join_rewritten(self, old: Local, new: Local) -> None:
        """A value whose definition was rewritten in place is still that value to its users, unless two trade places."""
        hunk = self._hunk_of.get(old.site)
        if new.name[0] == "^" and new.site.shape[0] != "^":  # its label was cut off
            self._join(old, new)
        elif hunk is not None and hunk == self._hunk_of.get(new.site):
            place = (old.site.index, old.position), (new.site.index, new.position)
            latest = self._latest.setdefault(hunk, place)
            if (place[0] < latest[0]) == (place[1] < latest[1]):
                self._latest[hunk] = place
                self._join(old, new)

    def renames(self, old: Line, new: Line) -> dict[str, str]:
        found = {a.name: b.name for a, b in zip(old.defined, new.defined)}
        on_new_line = set(new.locals)
        return found | {a.name: self._partner[a].name for a in old.locals if self._partner.get(a) in on_new_line}

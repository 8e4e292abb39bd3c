"""What `ModuleFunction.analyze` returns."""

from mlirlab.analysis.dataflow import ANALYSES, Analysis
from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.ir import Op
from mlirlab.views.facts import AnnotatedIR


class Facts:
    """Displays as IR with a fact beside each value. `facts["%x"]` is one of them."""

    def __init__(self, shown: Op, analysis: "str | Analysis") -> None:
        """The whole module around `shown` is analysed, since facts come through calls."""
        self._title = analysis if isinstance(analysis, str) else type(analysis).__name__
        chosen = _analysis_for(analysis)
        solution = chosen.solve([shown, *shown.ancestors()][-1])
        self._facts = solution.facts
        descriptions = {value: chosen.describe(fact, value) for value, fact in solution.facts.items()}
        self._view = AnnotatedIR(shown, descriptions, solution.unreachable)

    def __getitem__(self, name: str) -> object:
        wanted = f"%{str(name).removeprefix('%')}"
        names = self._view.readable.names
        values = [value for value, printed in names.items() if printed == wanted]
        if not values:
            raise MLIRError(f"there is no value {wanted}", hint=did_you_mean(wanted, names.values()))
        if len(values) > 1:
            raise MLIRError(f"{len(values)} values are named {wanted}", hint="give each a name of its own")
        if values[0] not in self._facts:
            raise MLIRError(f"{wanted} has no fact, because the code that defines it never runs")
        return self._facts[values[0]]

    def __repr__(self) -> str:
        return self._view.text()

    def _repr_html_(self) -> str:
        return self._view.html(self._title)


def _analysis_for(given: object) -> Analysis:
    if isinstance(given, Analysis):
        return given
    if isinstance(given, str) and given in ANALYSES:
        return ANALYSES[given]
    hint = f"choose {', '.join(ANALYSES)}, or give an instance of your own ForwardAnalysis or BackwardAnalysis"
    raise MLIRError(f"there is no analysis {given!r}", hint=hint)

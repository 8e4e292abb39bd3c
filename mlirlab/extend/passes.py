"""Declaring patterns, passes and pipelines, under names that are not ours."""

from collections.abc import Callable

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Op
from mlirlab.passes import registry
from mlirlab.passes.registry import PassFunction
from mlirlab.rewrite import Journal, Pattern, apply_patterns
from mlirlab.rewrite import pattern as declare_pattern
from mlirlab.rewrite.patterns import Rewrite


def _claim(name: str) -> str:
    """A cell may be run again, so a name of the user's can be taken twice; one of ours cannot."""
    taken = registry.all_passes().get(name)
    if taken and taken.is_builtin:
        raise MLIRError(f"mlirlab already has a pass named {name}: choose another name")
    return name


def pattern(rewrite: Rewrite) -> Pattern:
    """Declare `rewrite(op, build)`, and a pass of the same name (with - for _) that applies it everywhere."""
    declared = declare_pattern(rewrite)

    def apply(module: Op, journal: Journal) -> None:
        apply_patterns(module, [declared], journal)

    apply.__doc__ = rewrite.__doc__
    compiler_pass(declared.name.replace("_", "-"))(apply)
    return declared


def compiler_pass(name: str, whole_module: bool = False) -> Callable[[PassFunction], PassFunction]:
    """Declare `function(module, journal, **options)` as a pass. It changes `module`, a copy, in place.

    Under `func.func(...)` it is given each function in turn, unless it asks for the `whole_module`.
    """
    return registry.compiler_pass(_claim(name), is_builtin=False, whole_module=whole_module)


def named_pipeline(name: str, pipeline: str) -> None:
    """Give a pipeline a name that other pipelines can use."""
    registry.named_pipeline(_claim(name), "", pipeline, is_builtin=False)


def conversion_pattern(rewrite: Rewrite) -> Pattern:
    """Declare `rewrite(op, build)` for `apply_conversion`. It makes no sense alone, so it becomes no pass."""
    return declare_pattern(rewrite)

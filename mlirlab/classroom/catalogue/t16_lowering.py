"""Conversion patterns for the pixel dialect."""

from collections.abc import Iterator

import numpy as np

from mlirlab.classroom import Trial, WriteLowering, only, uses
from mlirlab.classroom.catalogue.pixel_trials import (
    AMOUNTS,
    BRIGHTEN,
    DIALECT,
    INVERT,
    LEVELS,
    chain,
    telling_levels,
    with_each_step_returned,
)
from mlirlab.ir import Type, i32
from mlirlab.rewrite import TypeConverter

_ONLY_ARITH = only("arith.*")


def _colour_to_i32(type: Type) -> Type | None:
    return i32 if str(type) == "!pixel.colour" else None


def _taking_apart(body: str, helper: str = "") -> str:
    """A function of three levels, that returns the channels of the colour `%c` which `body` makes."""
    return f"""{helper}
        func.func @f(%r: i8, %g: i8, %b: i8) -> (i8, i8, i8) {{
          {body.strip()}
          %c0 = pixel.channel 0 of %c : !pixel.colour
          %c1 = pixel.channel 1 of %c : !pixel.colour
          %c2 = pixel.channel 2 of %c : !pixel.colour
          return %c0, %c1, %c2 : i8, i8, i8
        }}"""


_THROUGH_A_CALL = _taking_apart(
    """
          %given = pixel.rgb %r, %g, %b : i8
          %c = call @turn(%given) : (!pixel.colour) -> !pixel.colour""",
    helper="""
        func.func private @turn(%c: !pixel.colour) -> !pixel.colour {
          %r = pixel.channel 0 of %c : !pixel.colour
          %g = pixel.channel 1 of %c : !pixel.colour
          %b = pixel.channel 2 of %c : !pixel.colour
          %turned = pixel.rgb %g, %b, %r : i8
          return %turned : !pixel.colour
        }""",
)
_THROUGH_A_BRANCH = _taking_apart("""
          %is_reddish = arith.cmpi ugt, %r, %b : i8
          %c = scf.if %is_reddish -> !pixel.colour {
            %kept = pixel.rgb %r, %g, %b : i8
            scf.yield %kept : !pixel.colour
          } else {
            %grey = pixel.rgb %g, %g, %g : i8
            scf.yield %grey : !pixel.colour
          }""")


def _halving(rows: int, columns: int) -> str:
    given, returned = f"tensor<{rows}x{columns}xi8>", f"tensor<{rows // 2}x{columns // 2}xi8>"
    return f"""
        func.func @f(%image: {given}) -> {returned} {{
          %small = pixel.halve %image : {given} -> {returned}
          return %small : {returned}
        }}"""


def _halvings(rng: np.random.Generator) -> Iterator[str]:
    return (_halving(*shape) for shape in ((2, 2), (2, 6), (8, 4), (3, 3), (7, 10), (6, 9)))


EXERCISES = [
    WriteLowering(
        "lower-invert",
        title="Lower one op",
        difficulty="easy",
        task=f"""
            These exercises lower the `pixel` dialect that you met in tutorial 15's exercises.
            {LEVELS} Every `pixel` op is illegal.

            `pixel.invert` turns its `input` x into 255 - x. Lower it to ops of `arith`.""",
        starter="""
            from mlirlab.classroom import pixel
            from mlirlab.extend import arith, conversion_pattern


            @conversion_pattern
            def lower_invert(op: pixel.Invert, build):
                return None""",
        dialect=DIALECT,
        illegal=["pixel.*"],
        inputs=telling_levels,
        trials=[
            Trial("Lowers one", chain(INVERT), _ONLY_ARITH),
            Trial("Lowers one that feeds another", with_each_step_returned(INVERT, INVERT), _ONLY_ARITH),
        ],
        hints=[
            "`arith.constant(build, 255, op.input.type)` makes a constant.",
            "`build(arith.SubI, a, b)` is a - b. Return it: it takes the place of the op's result.",
        ],
    ),
    WriteLowering(
        "lower-brighten",
        title="Stop at black and white",
        task=f"""
            {BRIGHTEN} Lower it to ops of `arith`, whose sums wrap around instead.

            You may want `arith.MinUI` and `MaxUI`, or `MinSI` and `MaxSI`, which read their operands as unsigned or as
            signed. `build(arith.ExtUI, x, type=i32)` widens with zeros, and `arith.TruncI` narrows in the same way.""",
        starter="""
            from mlirlab.classroom import pixel
            from mlirlab.extend import arith, conversion_pattern, i32


            @conversion_pattern
            def lower_brighten(op: pixel.Brighten, build):
                return build(arith.AddI, op.input, arith.constant(build, op.amount, op.input.type))""",
        dialect=DIALECT,
        illegal=["pixel.*"],
        inputs=telling_levels,
        trials=[
            Trial("Brightens", lambda rng: [chain(amount) for amount in AMOUNTS if amount > 0], _ONLY_ARITH),
            Trial("Darkens", lambda rng: [chain(amount) for amount in AMOUNTS if amount <= 0], _ONLY_ARITH),
        ],
        hints=[
            "Eight bits cannot hold the sum. Compute it in a wider type.",
            "The wide sum may be negative, so compare it with 0 and with 255 as a signed number.",
        ],
    ),
    WriteLowering(
        "lower-colours",
        title="Convert a type",
        task="""
            `pixel.rgb` makes a `!pixel.colour` of the levels `red`, `green` and `blue`. `pixel.channel` reads one back
            from its `colour`: its `number` is 0, 1 or 2. The conversion turns each `!pixel.colour` into an `i32`, and
            an op that still has the old type is illegal. How the three bytes lie in the `i32` is up to you.

            Write the list of patterns. Colours also pass through calls and branches. `arith.ShLI`, `ShRUI` and `OrI`
            take two values of one type, and `arith.ExtUI` and `TruncI` take a value and `type=`.""",
        starter="""
            from mlirlab.classroom import pixel
            from mlirlab.extend import arith, conversion_pattern, convert_signatures, i32


            @conversion_pattern
            def lower_rgb(op: pixel.Rgb, build):
                return None


            @conversion_pattern
            def lower_channel(op: pixel.Channel, build):
                return None


            patterns = [lower_rgb, lower_channel]""",
        variable="patterns",
        dialect=DIALECT,
        illegal=["pixel.*"],
        types=TypeConverter(_colour_to_i32),
        extremes=True,
        trials=[
            Trial("Packs and unpacks", _taking_apart("%c = pixel.rgb %r, %g, %b : i8")),
            Trial("Passes a colour through a call", _THROUGH_A_CALL),
            Trial("Passes a colour through a branch", _THROUGH_A_BRANCH),
        ],
        hints=[
            "`op.colour` still has the old type. `build.converted(op.colour)` is the `i32` that took its place.",
            "Widen each level with zeros, and shift it by 0, 8 or 16 bits. `op.result.type` is the i8 to narrow to.",
            "Functions, calls and branches have a ready-made pattern, which is not in the list yet.",
        ],
    ),
    WriteLowering(
        "lower-halve",
        title="Lower to linalg",
        difficulty="hard",
        task="""
            `pixel.halve` shrinks its `image`, a tensor of levels of a static shape. Each element of the result is the
            mean of a 2 by 2 block, rounded down. An odd last row or column is dropped.

            Lower it, using at least one `linalg.generic`. `AffineMap.of(2, [2 * i + 1, j])` is the map
            `(i, j) -> (2 * i + 1, j)`. Besides the ops of the earlier exercises, there is `arith.DivUI`.""",
        starter="""
            from mlirlab.classroom import pixel
            from mlirlab.extend import AffineMap, arith, conversion_pattern, dim, i32, linalg, tensor


            @conversion_pattern
            def lower_halve(op: pixel.Halve, build):
                i, j = dim(0), dim(1)
                output = tensor.empty(build, op.result.type.shape, op.result.type.element)
                return None""",
        dialect=DIALECT,
        illegal=["pixel.*"],
        extremes=True,
        trials=[
            Trial("Halves a small image", _halving(2, 4), uses("linalg.generic")),
            Trial("Halves images of any shape", _halvings, uses("linalg.generic")),
        ],
        hints=[
            "One tensor may be an input of a `linalg.generic` four times, each with a map of its own.",
            "The body is given the four levels and then the output's element. Their sum does not fit in an i8.",
        ],
    ),
]

"""Sample values, so that an op's example can be as short as the op."""

import re
from textwrap import dedent

_SAMPLES = {
    "matrix": "dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>",
    "square": "dense<[[4.0, 2.0], [2.0, 5.0]]> : tensor<2x2xf32>",
    "image": "dense<[[[1.0], [2.0], [3.0], [4.0]]]> : tensor<1x4x1xf32>",
    "filter": "dense<[[[1.0]], [[-1.0]]]> : tensor<2x1x1xf32>",
    "x": "dense<[0.5, 0.25, 0.75]> : tensor<3xf32>",
    "y": "dense<[2.0, 3.0, 1.0]> : tensor<3xf32>",
    "u": "dense<[0.5, 7.0, 2.0]> : tensor<3xf32>",
    "v": "dense<[2.0, 3.0, -1.0]> : tensor<3xf32>",
    "signed": "dense<[-2.5, 0.3, 0.5, 1.7]> : tensor<4xf32>",
    "extremes": "dense<[0xFF800000, 1.0, 0x7F800000]> : tensor<3xf32>",  # minus and plus infinity
    "i": "dense<[-7, 0, 12]> : tensor<3xi32>",
    "j": "dense<[1, 0, 1]> : tensor<3xi32>",
    "k": "dense<[1, 2, 6]> : tensor<3xi32>",
    "z": "dense<[(1.0, 2.0), (3.0, -4.0)]> : tensor<2xcomplex<f32>>",
    "mask": "dense<[true, false, true]> : tensor<3xi1>",
    "shape": "dense<[3, 2]> : tensor<2xi32>",
    "zero": "dense<0.0> : tensor<f32>",
    "one": "dense<1.0> : tensor<f32>",
    "two": "dense<2.0> : tensor<f32>",
    "c1": "dense<1> : tensor<i32>",
    "c3": "dense<3> : tensor<i32>",
    "true": "dense<true> : tensor<i1>",
}

SUM = """{
          ^bb0(%a: tensor<f32>, %b: tensor<f32>):
            %sum = stablehlo.add %a, %b : tensor<f32>
            stablehlo.return %sum : tensor<f32>
        }"""
GREATER = """{
          ^bb0(%a: tensor<f32>, %b: tensor<f32>):
            %greater = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
            stablehlo.return %greater : tensor<i1>
        }"""


def with_samples(text: str) -> str:
    """`text`, after a constant for each sample that it uses."""
    used = dict.fromkeys(name for name in re.findall(r"%(\w+)", text) if name in _SAMPLES)
    return "".join(f"%{name} = stablehlo.constant {_SAMPLES[name]}\n" for name in used) + dedent(text).strip()

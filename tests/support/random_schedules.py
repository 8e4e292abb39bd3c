"""Seeded random schedules, on random linalg programs and on layers of networks.

Every number is a small integer, also where its type is f32, so no order of additions may change any bit.
"""

import random
import warnings

import numpy as np
from random_programs import RandomProgram

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.dialects import linalg, scf, tensor
from mlirlab.passes.transform.base import post_order
from mlirlab.passes.transform.state import Silenceable

PATTERN_SETS = """canonicalization linalg.tiling_canonicalization linalg.fold_unit_extent_dims_via_reshapes
    linalg.erase_unnecessary_inputs linalg.decompose_pad linalg.decompose_pack_unpack tensor.fold_tensor_empty
    tensor.merge_consecutive_insert_extract_slice tensor.fold_tensor_subset_ops tensor.reassociative_reshape_folding
    tensor.drop_redundant_insert_slice_rank_expansion scf.for_loop_canonicalization memref.fold_memref_alias_ops
    memref.resolve_ranked_shaped_type_result_dims memref.expand_strided_metadata memref.alloc_to_alloca""".split()


class Layer:
    """Like a RandomProgram: a dense layer, or a padded convolution or pooling, with an activation after it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.element = self.random.choice(["f32", "i32"])
        self.shapes, self.parameters, self.lines = [], [], []
        shape = self.random.choice([self.dense, self.sliding])()
        add, most = ("addf", "maximumf") if self.element == "f32" else ("addi", "maxsi")
        bias, type, rank = self.argument(shape[-1:]), self.type(shape), len(shape)
        loops = ", ".join(f"d{loop}" for loop in range(rank))
        whole, last = f"affine_map<({loops}) -> ({loops})>", f"affine_map<({loops}) -> (d{rank - 1})>"
        kinds = ", ".join(['"parallel"'] * rank)
        body = "\n".join(self.lines)
        self.text = f"""func.func @main({", ".join(self.parameters)}) -> {type} {{
          %zero = arith.constant {"0.0" if self.element == "f32" else "0"} : {self.element}
          %empty = tensor.empty() : {type}
          %start = linalg.fill ins(%zero : {self.element}) outs(%empty : {type}) -> {type}
          {body}
          %y = linalg.generic {{indexing_maps = [{whole}, {last}, {whole}], iterator_types = [{kinds}]}}
              ins(%product, {bias} : {type}, {self.type(shape[-1:])}) outs(%empty : {type}) {{
          ^bb0(%p: {self.element}, %b: {self.element}, %out: {self.element}):
            %sum = arith.{add} %p, %b : {self.element}
            %active = arith.{most} %sum, %zero : {self.element}
            linalg.yield %active : {self.element}
          }} -> {type}
          return %y : {type}
        }}"""
        numbers, dtype = np.random.default_rng(seed), np.float32 if self.element == "f32" else np.int32
        self.arguments = [numbers.integers(-9, 10, shape).astype(dtype) for shape in self.shapes]

    def type(self, shape):
        return f"tensor<{'x'.join(map(str, [*shape, self.element]))}>"

    def argument(self, shape):
        self.shapes.append(shape)
        self.parameters.append(f"%a{len(self.shapes)}: {self.type(shape)}")
        return f"%a{len(self.shapes)}"

    def product(self, start, inputs, shapes):
        *given, result = map(self.type, shapes)
        self.lines.append(
            f"%product = {start} ins({', '.join(inputs)} : {', '.join(given)}) outs(%start : {result}) -> {result}"
        )
        return shapes[-1]

    def dense(self):
        m, n, k = self.random.choices([1, 3, 4, 6, 7, 8], k=3)
        return self.product("linalg.matmul", [self.argument([m, k]), self.argument([k, n])], [[m, k], [k, n], [m, n]])

    def sliding(self):
        cls = self.random.choice(
            [
                linalg.Conv2DNhwcHwcf,
                linalg.Conv2DNhwcFhwc,
                linalg.Conv2DNchwFchw,
                linalg.DepthwiseConv2DNhwcHwc,
                linalg.PoolingNhwcMax,
            ]
        )
        sizes = {loop: self.random.randint(1, 2 if loop == "n" else 3) for loop in cls.loops}
        stride, dilation = self.random.choices([1, 1, 2], k=2)
        reach = {axis: (sizes[axis] - 1) * stride + (sizes[axis.upper()] - 1) * dilation + 1 for axis in "hw"}
        image, window, output = cls.layouts.split(",")
        padded, low = [(sizes | reach)[axis] for axis in image], [int(reach.get(axis, 0) > 1) for axis in image]
        plain, window_shape = [size - extra for size, extra in zip(padded, low)], [sizes[loop] for loop in window]
        self.lines.append(
            f"%image = tensor.pad {self.argument(plain)} low{low} high[0, 0, 0, 0] {{\n"
            f"^bb0(%i: index, %j: index, %k: index, %l: index):\n tensor.yield %zero : {self.element}\n"
            f"}} : {self.type(plain)} to {self.type(padded)}"
        )
        steps = f"{{strides = dense<{stride}> : tensor<2xi64>, dilations = dense<{dilation}> : tensor<2xi64>}}"
        shapes = [padded, window_shape, [sizes[loop] for loop in output]]
        return self.product(f"{cls.name} {steps}", ["%image", self.argument(window_shape)], shapes)


class RandomSchedule:
    """`schedule` turns `module` into `scheduled`, whose @main takes `arguments`. `steps` names what it does.

    It grows by one move at a time. A move that declines is left out; any other failure is raised.
    """

    def __init__(self, seed, moves=5, vectors=True):
        self.random = random.Random(seed)
        program = (Layer if seed % 2 else RandomProgram)(seed)
        with warnings.catch_warnings(action="ignore"):
            self.module = self.scheduled = mlirlab.parse(program.text)
        self.arguments, self.steps, self.schedule = program.arguments, [], mlirlab.Schedule()
        choices = MOVES + ([vectorize] if vectors else [])
        for _ in range(moves * 4):
            if len(self.steps) < moves:
                self._try(self.random.choice(choices), self.random.random())

    def _try(self, move, seed):
        alone = mlirlab.Schedule()
        try:
            move(_Picker(alone, self.scheduled, seed))
            self.latest = alone
            after = alone.apply(self.scheduled)
        except (_NoTarget, Silenceable):
            return
        move(_Picker(self.schedule, self.scheduled, seed))
        self.scheduled = after
        self.steps.append(move.__name__)


class _NoTarget(Exception):
    pass


class _Picker(random.Random):
    """Makes the choices of one move. The same seed makes the same ones."""

    def __new__(cls, *_):
        return super().__new__(cls)

    def __init__(self, schedule, module, seed):
        super().__init__(seed)
        self.s, self.ops = schedule, list(post_order(ir_of(module)))

    def op(self, kind=linalg.Structured, where=lambda op: True):
        fitting = [op for op in self.ops if isinstance(op, kind) and where(op)]
        if not fitting:
            raise _NoTarget
        op = self.choice(fitting)
        return op, self.handle(op)

    def handle(self, op):
        alike = [other for other in self.ops if other.name == op.name]
        return self.s.split_handle(self.s.match(op.name), len(alike))[alike.index(op)]

    def function(self):
        return self.s.match("func.func")

    def sizes(self, op, only=None):
        count = op.loop_count if isinstance(op, linalg.Structured) else min(op.source.type.rank, op.result.type.rank)
        kinds = op.iterator_kinds() if only else [None] * count
        sizes = [self.choice([0, 0, 1, 2, 2, 3, 4]) if kind == only else 0 for kind in kinds]
        if not any(sizes):
            raise _NoTarget
        return sizes

    def order(self, count):
        return self.sample(range(count), count)


def tile(p):
    op, handle = p.op((linalg.Structured, linalg.Pack, linalg.UnPack, tensor.Pad))
    sizes = p.sizes(op)
    p.s.tile_using_for(handle, sizes, p.order(len(sizes)) if p.random() < 0.3 else ())


def tile_forall(p):
    op, handle = p.op()
    sizes = p.sizes(op, p.choice(["parallel", "parallel", None]))
    p.s.tile_using_forall(handle, **{p.choice(["sizes", "num_threads"]): sizes})


def tile_reduction(p):
    op, handle = p.op(where=lambda op: op.carried_loops and len(op.inits) == 1)
    p.choice([p.s.tile_reduction_using_for, p.s.tile_reduction_using_forall])(handle, p.sizes(op, "reduction"))


def fuse(p):
    op, handle = p.op()
    p.s.fuse(handle, p.sizes(op), use_forall=p.random() < 0.3)


def fuse_into(p):
    op, handle = p.op(where=lambda op: any(value.defining_op for value in op.inputs))
    makers = []
    while len(makers) < 3 and (
        earlier := [value.defining_op for value in [op, *makers][-1].operands if value.defining_op]
    ):
        makers.append(p.choice(earlier))
    producers = [p.handle(maker) for maker in makers]
    _, loop = p.s.tile_using_forall(handle, p.sizes(op, "parallel"))
    for producer in producers[: p.randint(1, 3)]:
        _, loop = p.s.fuse_into_containing_op(producer, loop)


def fuse_into_any_loop(p):
    loop, handle = p.op((scf.For, scf.Forall))
    read = [value.defining_op for value in (*loop.inits, *loop.body.captured())]
    _, producer = p.op(object, lambda op: op in read and op.name != "arith.constant")
    p.s.fuse_into_containing_op(producer, handle)


def split(p):
    op, handle = p.op(where=lambda op: op.loop_count)
    p.s.split(handle, p.randrange(op.loop_count), p.randint(1, 3))


def interchange(p):
    op, handle = p.op()
    p.s.interchange(p.s.generalize(handle), p.order(op.loop_count))


def specialize(p):
    p.s.specialize(p.s.generalize(p.op()[1]))


def pad(p):
    op, handle = p.op(where=lambda op: op.loop_count)
    handle, *_ = p.s.tile_using_for(handle, p.sizes(op))
    loops = sorted(p.sample(range(op.loop_count), p.randint(1, op.loop_count)))
    multiples = p.choices([1, 1, 2, 4], k=len(loops))
    p.s.pad(
        handle, loops, multiples=multiples, nofold=p.choices([0, 1], k=len(op.operands)), copy_back=p.random() < 0.5
    )


def hoist_pad(p):
    op, handle = p.op(tensor.Pad, lambda op: isinstance(op.parent, scf.For))
    p.s.hoist_pad(handle, p.randint(1, 3), p.order(op.result.type.rank) if p.random() < 0.4 else ())


def pad_and_hoist(p):
    op, handle = p.op(where=lambda op: op.loop_count and op.inputs and op.operand_rank(0))
    for _ in range(p.randint(1, 2)):
        handle, *_ = p.s.tile_using_for(handle, p.sizes(op), p.order(op.loop_count))
    padded, _, _ = p.s.pad(handle, range(op.loop_count), nofold=[1])
    transpose = p.order(op.operand_rank(0)) if p.random() < 0.4 else ()
    p.s.hoist_pad(p.s.get_producer_of_operand(padded, 0), p.randint(1, 4), transpose)


def pack(p):
    op, handle = p.op()
    p.s.pack(handle, p.sizes(op))


def pack_transpose(p):
    op, handle = p.op(linalg.Pack, lambda op: op.results and op.result.users)
    outer, inner = p.order(op.source.type.rank), p.order(len(op.inner_tiles))
    p.s.pack_transpose(handle, p.handle(next(iter(op.result.users))), outer=outer, inner=inner)


def lower_pack(p):
    op, handle = p.op((linalg.Pack, linalg.UnPack))
    (p.s.lower_pack if isinstance(op, linalg.Pack) else p.s.lower_unpack)(handle)


def im2col(p):
    p.s.convert_conv2d_to_img2col(p.op(linalg.Convolution)[1])


def decompose(p):
    op, handle = p.op((linalg.Convolution, linalg.Pooling))
    axis = p.choice("hw")
    p.s.decompose(p.s.tile_using_for(handle, [int(loop.lower() == axis) for loop in op.loops])[0])


def peel(p):
    p.s.peel(p.op(scf.For)[1], front=p.random() < 0.3)


def unroll(p):
    p.s.unroll(p.op(scf.For)[1], p.randint(1, 3))


def coalesce(p):
    p.s.coalesce(p.op(scf.For)[1])


def forall_to_for(p):
    op, handle = p.op(scf.Forall)
    p.s.forall_to_for(handle, len(op.upper))


def tidy(p):
    p.s.apply_patterns(p.function(), *p.sample(PATTERN_SETS, 3))
    p.s.apply_cse(p.function())
    p.s.apply_licm(p.s.match("scf.for"))


def bufferize(p):
    p.op(where=lambda op: op.results)
    p.s.eliminate_empty_tensors(p.function())
    p.s.one_shot_bufferize(p.function())


def promote(p):
    op, handle = p.op(where=lambda op: not op.results)
    handle, *_ = p.s.tile_using_for(handle, p.sizes(op))
    p.s.promote(handle, use_full_tiles_by_default=p.random() < 0.4, use_alloca=p.random() < 0.3)
    p.s.buffer_loop_hoisting(p.function())


def to_loops(p):
    p.s.convert_to_loops(p.op(where=lambda op: not op.results)[1])


def vectorize(p):
    op, handle = p.op(where=lambda op: 0 < op.loop_count < 5)
    sizes = p.choices([1, 2, 4], k=op.loop_count)
    p.s.vectorize(p.s.tile_using_for(handle, sizes)[0], sizes)


MOVES = [tile, tile, tile_forall, tile_reduction, fuse, fuse_into, fuse_into_any_loop, split, interchange, specialize]
MOVES += [
    pad,
    pad,
    hoist_pad,
    pad_and_hoist,
    pack,
    pack_transpose,
    lower_pack,
    im2col,
    decompose,
    peel,
    unroll,
    coalesce,
]
MOVES += [forall_to_for, tidy, tidy, bufferize, promote, to_loops]

"""A schedule, written by Python calls. Each method adds the step of its name, whose class says what it does."""

from collections.abc import Iterable, Sequence

from mlirlab.ir import Dictionary
from mlirlab.passes.transform.drafting import Draft, Handle, Option, as_attribute, integers, parsed, pattern_sets

Handles = tuple[Handle, ...]


class Writer(Draft):
    # Finding ops.

    def match(self, *names: str, within: Handle | None = None, **attributes: Option) -> Handle:
        """The ops that have one of these names, and these attributes, as in `match("func.func", sym_name="f")`."""
        wanted = Dictionary({name: as_attribute(value) for name, value in attributes.items()})
        label = str(names[0]).rpartition(".")[2] if names else "found"
        return self._one("structured.match", label, within or self.root, ops=names or None, op_attrs=wanted or None)

    def get_parent_op(self, target: Handle, name: str | None = None) -> Handle:
        return self._one("get_parent_op", "parent", target, op_name=name, deduplicate=True)

    def get_producer_of_operand(self, target: Handle, position: int) -> Handle:
        return self._one("get_producer_of_operand", "producer", target, operand_number=position)

    def get_consumers_of_result(self, target: Handle, position: int = 0) -> Handle:
        return self._one("get_consumers_of_result", "consumers", target, result_number=position)

    def split_handle(self, handle: Handle, count: int) -> Handles:
        return self._add("split_handle", ["op"] * integers([count])[0], handle)

    def merge_handles(self, first: Handle, *others: Handle) -> Handle:
        return self._one("merge_handles", "merged", [self._cast(handle, None) for handle in (first, *others)])

    # Tiling and fusion.

    def tile_using_for(self, target: Handle, sizes: Iterable[int], interchange: Iterable[int] = ()) -> Handles:
        """Returns the tile, and a loop for each size that is not 0."""
        sizes = integers(sizes)
        fields = {"sizes": sizes, "scalable_sizes": [False] * len(sizes), "interchange": integers(interchange)}
        return self._add("structured.tile_using_for", _tile_and_loops(sizes), target, **fields)

    def tile_using_forall(
        self, target: Handle, sizes: Iterable[int] = (), *, num_threads: Iterable[int] = (), mapping: Sequence[str] = ()
    ) -> Handles:
        """Returns the tile and the loop. `mapping` has an attribute for each loop, such as "#gpu.block<x>"."""
        fields = {"tile_sizes": integers(sizes), "num_threads": integers(num_threads), "mapping": parsed(mapping)}
        return self._add("structured.tile_using_forall", ["tile", "forall"], target, **fields)

    def tile_reduction_using_for(self, target: Handle, sizes: Iterable[int]) -> Handles:
        """Returns the fill, the partial reduction, the merge and the loop."""
        return self._add("structured.tile_reduction_using_for", _PARTIALS, target, tile_sizes=integers(sizes))

    def tile_reduction_using_forall(self, target: Handle, num_threads: Iterable[int]) -> Handles:
        """Returns the fill, the partial reduction, the merge and the loop."""
        return self._add("structured.tile_reduction_using_forall", _PARTIALS, target, num_threads=integers(num_threads))

    def fuse(
        self, target: Handle, sizes: Iterable[int], interchange: Iterable[int] = (), *, use_forall: bool = False
    ) -> Handles:
        """Returns the tile and the loops."""
        sizes = integers(sizes)
        results = ["tile", "forall"] if use_forall else _tile_and_loops(sizes)
        fields = {"tile_sizes": sizes, "tile_interchange": integers(interchange), "use_forall": use_forall}
        return self._add("structured.fuse", results, target, **fields)

    def fuse_into_containing_op(self, producer: Handle, loop: Handle) -> Handles:
        """Returns the producer's tile, and the loop."""
        return self._add("structured.fuse_into_containing_op", ["fused", "loop"], producer, loop)

    def split(self, target: Handle, dimension: int, after: int) -> Handle:
        """Returns one handle to both parts."""
        target = self._cast(target, None)
        return self._one("structured.split", "parts", target, dimension=dimension, static_chunk_sizes=after)

    # Other forms of one op.

    def generalize(self, target: Handle) -> Handle:
        return self._one("structured.generalize", "generic", target)

    def specialize(self, target: Handle) -> Handle:
        return self._one("structured.specialize", "named", target)

    def interchange(self, target: Handle, order: Iterable[int]) -> Handle:
        return self._one("structured.interchange", "reordered", target, iterator_interchange=integers(order))

    def transpose_matmul(self, target: Handle, factor: str = "lhs") -> Handle:
        return self._one("structured.transpose_matmul", "turned", target, inputToTranspose=factor)

    def decompose(self, target: Handle) -> Handle:
        return self._one("structured.decompose", "narrow", target)

    def decompose_interface(self, target: Handle) -> Handle:
        return self._one("structured.decompose_interface", "last", target)

    def convert_conv2d_to_img2col(self, target: Handle) -> Handles:
        """Returns the op that gathers the patches, and the one that gives the result."""
        return self._add("structured.convert_conv2d_to_img2col", ["patches", "result"], target)

    def convert_to_loops(self, target: Handle) -> Handle:
        return self._one("structured.convert_to_loops", "loops", target)

    # Layouts.

    def pad(
        self,
        target: Handle,
        dimensions: Iterable[int],
        *,
        values: Sequence[str] = (),
        multiples: Iterable[int] = (),
        nofold: Iterable[int] = (),
        copy_back: bool = True,
    ) -> Handles:
        """Returns the op, the pads and the copy. `values` has one for each operand, such as "0.0 : f32"."""
        fields: dict[str, object] = {} if copy_back else {"copy_back_op": "none"}
        fields |= {"padding_dimensions": integers(dimensions), "padding_values": parsed(values) or ()}
        fields |= {"pad_to_multiple_of": integers(multiples), "nofold_flags": integers(nofold)}
        return self._add("structured.pad", ["padded", "pads", "copy"], target, **fields)

    def hoist_pad(self, pad: Handle, loops: int, transpose: Iterable[int] = ()) -> Handle:
        return self._one("structured.hoist_pad", "hoisted", pad, num_loops=loops, transpose=integers(transpose))

    def pack(self, target: Handle, sizes: Iterable[int]) -> Handle:
        return self._one("structured.pack", "packed", target, packed_sizes=integers(sizes))

    def pack_transpose(
        self, pack: Handle, op: Handle, *, outer: Iterable[int] = (), inner: Iterable[int] = ()
    ) -> Handles:
        """Returns the op, the pack and the unpack."""
        fields = {"outer_perm": integers(outer), "inner_perm": integers(inner)}
        return self._add("structured.pack_transpose", ["packed", "pack", "unpack"], pack, op, **fields)

    def lower_pack(self, pack: Handle) -> Handles:
        """Returns the pad, the expand_shape and the transpose."""
        made = ["tensor.pad", "tensor.expand_shape", "linalg.transpose"]
        return self._add("structured.lower_pack", made, self._cast(pack, "linalg.pack"))

    def lower_unpack(self, unpack: Handle) -> Handles:
        """Returns the empty tensor, the transpose, the collapse_shape and the slice."""
        made = ["tensor.empty", "linalg.transpose", "tensor.collapse_shape", "tensor.extract_slice"]
        return self._add("structured.lower_unpack", made, self._cast(unpack, "linalg.unpack"))

    def promote(
        self, target: Handle, operands: Iterable[int] = (), *, mapping: Sequence[str] = (), **options: Option
    ) -> Handle:
        """`mapping` may be ["#gpu.memory_space<workgroup>"], or the same with `private`."""
        fields = {"operands_to_promote": integers(operands), "mapping": parsed(mapping), **options}
        return self._one("structured.promote", "promoted", target, **fields)

    # GPU kernels.

    def map_forall_to_blocks(
        self, target: Handle, grid_dims: Iterable[int] = (), *, generate_gpu_launch: bool = True
    ) -> Handle:
        """The target holds one `scf.forall` with a `#gpu.block` mapping. Returns the launch."""
        fields = {"grid_dims": integers(grid_dims), "generate_gpu_launch": generate_gpu_launch}
        return self._one("gpu.map_forall_to_blocks", "launch", target, **fields)

    def map_nested_forall_to_threads(
        self, launch: Handle, block_dims: Iterable[int], *, sync_after_distribute: bool = True
    ) -> Handle:
        fields = {"block_dims": integers(block_dims), "sync_after_distribute": sync_after_distribute}
        return self._one("gpu.map_nested_forall_to_threads", "launch", launch, **fields)

    # Loops.

    def peel(self, loop: Handle, *, front: bool = False) -> Handles:
        """Returns the main loop and the peeled one."""
        return self._add("loop.peel", ["main", "peeled"], self._cast(loop, "scf.for"), peel_front=front)

    def unroll(self, loop: Handle, factor: int) -> None:
        self._add("loop.unroll", [], loop, factor=factor)

    def unroll_and_jam(self, loop: Handle, factor: int) -> None:
        self._add("loop.unroll_and_jam", [], loop, factor=factor)

    def fuse_sibling(self, loop: Handle, into: Handle) -> Handle:
        return self._one("loop.fuse_sibling", "loop", loop, into)

    def coalesce(self, loop: Handle) -> Handle:
        return self._one("loop.coalesce", "loop", loop)

    def forall_to_for(self, loop: Handle, count: int) -> Handles:
        """`count` is how many dimensions the loop has."""
        return self._add("loop.forall_to_for", ["loop"] * integers([count])[0], loop)

    def hoist_loop_invariant_subsets(self, loops: Handle) -> None:
        self._add("loop.hoist_loop_invariant_subsets", [], loops)

    # Vectors.

    def vectorize(self, target: Handle, sizes: Iterable[int] = (), **options: Option) -> None:
        sizes = integers(sizes)
        self._add(
            "structured.vectorize", [], target, vector_sizes=sizes, scalable_sizes=[False] * len(sizes), **options
        )

    def vectorize_children_and_apply_patterns(self, function: Handle, **options: Option) -> Handle:
        return self._one("structured.vectorize_children_and_apply_patterns", "func", function, **options)

    def hoist_redundant_vector_transfers(self, function: Handle) -> Handle:
        return self._one("structured.hoist_redundant_vector_transfers", "func", function)

    # Whole functions.

    def apply_patterns(self, target: Handle, *names: str, **options: Option) -> None:
        """`names` are sets such as "canonicalization" or "vector.lower_contraction". Each takes the options it has."""
        self._add("apply_patterns", [], target, body=pattern_sets(names, options))

    def apply_cse(self, target: Handle) -> None:
        self._add("apply_cse", [], target)

    def apply_dce(self, target: Handle) -> None:
        self._add("apply_dce", [], target)

    def apply_licm(self, loops: Handle) -> None:
        self._add("apply_licm", [], loops)

    def apply_registered_pass(self, target: Handle, name: str, **options: Option) -> Handle:
        given = Dictionary({key.replace("_", "-"): as_attribute(value) for key, value in options.items()})
        return self._one("apply_registered_pass", "func", target, pass_name=name, options=given)

    def one_shot_bufferize(self, target: Handle | None = None, *, function_boundaries: bool = False) -> Handle:
        """By default of the whole module, whose new handle then becomes `root`."""
        options: dict[str, object] = {"bufferize_function_boundaries": function_boundaries}
        if function_boundaries:
            options["function_boundary_type_conversion"] = "IdentityLayoutMap"
        result = self._one("bufferization.one_shot_bufferize", "buffered", target or self.root, **options)
        if target in (None, self.root):
            self.root = result
        return result

    def eliminate_empty_tensors(self, target: Handle) -> None:
        self._add("bufferization.eliminate_empty_tensors", [], target)

    def buffer_loop_hoisting(self, target: Handle) -> None:
        self._add("bufferization.buffer_loop_hoisting", [], target)

    def erase_dead_alloc_and_stores(self, target: Handle) -> None:
        self._add("memref.erase_dead_alloc_and_stores", [], target)

    def print(self, target: Handle | None = None) -> None:
        self._add("print", [], *([target] if target else []))


_PARTIALS = ["fill", "partial", "merge", "loop"]


def _tile_and_loops(sizes: Sequence[int]) -> list[str]:
    return ["tile", *("loop" for size in sizes if size)]

"""The examples of tt's ops, written again in Triton's language. Run by a Python that has Triton, this prints what
Triton's own interpreter gives for each, in the order of tests/data/examples/tt.toml.
"""

import json
import os

os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
import triton
import triton.language as tl
from triton.runtime.interpreter import TensorHandle

SEEN = {}


def see(op_names, *tensors):
    """A scalar has one element. An array is memory, as it is now."""
    arrays = [each if isinstance(each, np.ndarray) else each.handle.data.reshape(_shape(each)) for each in tensors]
    SEEN.update(dict.fromkeys(op_names.split(), [array.tolist() for array in arrays]))


def _shape(tensor):
    return [int(size) for size in tensor.shape]


def constant(rows, element):
    data = np.array(rows, str(element).replace("fp", "float"))
    type = tl.block_type(element, list(data.shape)) if data.ndim else element
    return tl.tensor(TensorHandle(np.atleast_1d(data), element), type)


def memory(element, count=8):
    """A pointer to 1, 2, 3, ..., and the array that holds them."""
    array, type = np.arange(1, count + 1, dtype=str(element).replace("fp", "float")), tl.pointer_type(element)
    return tl.tensor(TensorHandle(np.array([array.ctypes.data], np.uint64), type), type), array


@triton.jit
def shapes():
    r, tens = tl.arange(0, 4), constant([10, 20, 30, 40], tl.int32)
    see("tt.make_range", r)
    see("tt.splat", tl.full([4], 1.0, tl.float32))
    see("tt.unsplat", constant([[1.0]], tl.float32).item())
    see("tt.expand_dims", r[:, None])
    see("tt.reshape", tl.reshape(r, [2, 2]))
    see("tt.join", tl.join(r, tens))
    see("tt.cat", tl.cat(r, tens, can_reorder=True))
    see("tt.gather", tl.gather(r, constant([3, 0], tl.int32), 0))
    see("tt.histogram", tl.histogram(r, 2))
    see("tt.reduce", tl.sum(r, 0))
    see("tt.scan", tl.cumsum(r, 0))
    see("tt.get_program_id", tl.program_id(0))
    see("tt.get_num_programs", tl.num_programs(0))


@triton.jit
def arithmetic():
    two, three = constant(2, tl.float32), constant(3, tl.float32)
    see("tt.clampf", tl.clamp(constant(7, tl.float32), two, three))
    see("tt.precise_sqrt", tl.sqrt_rn(two))
    see("tt.precise_divf", tl.div_rn(two, three))
    see("tt.mulhiui", tl.umulhi(constant(2**32 - 1, tl.uint32), constant(2**32 - 1, tl.uint32)).to(tl.int32))
    see("tt.fp_to_fp", constant(0.333, tl.float32).to(tl.float8e4nv, fp_downcast_rounding="rtne").to(tl.float32))
    a, b = constant([[1, 2], [3, 4]], tl.float16), constant([[5, 6], [7, 8]], tl.float16)
    see("tt.dot", tl.dot(a, b, tl.full([2, 2], 0.5, tl.float32)))


@triton.jit
def accesses():
    x, array = memory(tl.float32)
    lanes = tl.arange(0, 4)
    mask = lanes < 3
    values = tl.load(x + lanes, mask)
    tl.store(x + lanes, values + values, mask)
    see("tt.load", values, array)
    see("tt.addptr tt.store", lanes, mask, values, values + values, array)

    counter, array = memory(tl.int32)
    see("tt.atomic_cas", tl.atomic_cas(counter, 0, 1), array)
    see("tt.atomic_rmw", tl.atomic_add(counter, 1), array)


@triton.jit
def descriptors():
    x, array = memory(tl.float32)
    blocks = tl.make_tensor_descriptor(x, [6], [1], [4])
    tail = blocks.load([4])
    blocks.store([0], tail)
    blocks.store([0], blocks.load([0]) + tail)  # the interpreter has no descriptor_reduce
    see("tt.make_tensor_descriptor tt.descriptor_load tt.descriptor_store", tail, array)


if __name__ == "__main__":
    for kernel in (shapes, arithmetic, accesses, descriptors):
        kernel[(1,)]()
    print(json.dumps(SEEN))

"""GPU kernels as text, at any size."""

import re

SHARED = "#gpu.address_space<workgroup>"


def launching(parameters, body, blocks=(1,), threads=(32,), attributions="", after=""):
    """`@f` launches the body. `%cN` is the index N, for each that the text uses."""
    grid, block = ([f"%c{size}" for size in (*sizes, 1, 1)[:3]] for sizes in (blocks, threads))
    launch = f"""  gpu.launch blocks(%bx, %by, %bz) in (%gx = {grid[0]}, %gy = {grid[1]}, %gz = {grid[2]})
      threads(%tx, %ty, %tz) in (%sx = {block[0]}, %sy = {block[1]}, %sz = {block[2]}) {attributions} {{
{body}
    gpu.terminator
  }}"""
    numbers = sorted(set(map(int, re.findall(r"%c(\d+)\b", launch))))
    constants = "".join(f"  %c{number} = arith.constant {number} : index\n" for number in numbers)
    return f"func.func @f({parameters}) {{\n{constants}{launch}\n  return\n}}\n{after}"


def _inside(name, row, column, rows, columns):
    return f"""%{name}_row = arith.cmpi ult, {row}, %c{rows} : index
    %{name}_column = arith.cmpi ult, {column}, %c{columns} : index
    %{name} = arith.andi %{name}_row, %{name}_column : i1"""


def transpose(rows, columns, tile=32, padding=None):
    """With no `padding`, it does not use shared memory."""
    source, target = f"memref<{rows}x{columns}xf32>", f"memref<{columns}x{rows}xf32>"
    shared = f"memref<{tile}x{tile + (padding or 0)}xf32, {SHARED}>"
    at = f"affine.apply affine_map<(b, t) -> (b * {tile} + t)>"
    keep = f"memref.store %x, %tile[%ty, %tx] : {shared}"
    body = f"""    %i = {at}(%by, %ty)
    %j = {at}(%bx, %tx)
    {_inside("reads", "%i", "%j", rows, columns)}
    scf.if %reads {{
      %x = memref.load %in[%i, %j] : {source}
      {f"memref.store %x, %out[%j, %i] : {target}" if padding is None else keep}
    }}"""
    if padding is not None:
        body += f"""
    gpu.barrier
    %p = {at}(%bx, %ty)
    %q = {at}(%by, %tx)
    {_inside("writes", "%p", "%q", columns, rows)}
    scf.if %writes {{
      %y = memref.load %tile[%tx, %ty] : {shared}
      memref.store %y, %out[%p, %q] : {target}
    }}"""
    blocks = -(-columns // tile), -(-rows // tile)
    attributions = "" if padding is None else f"workgroup(%tile : {shared})"
    return launching(f"%in: {source}, %out: {target}", body, blocks, (tile, tile), attributions)


def matmul(m, n, k, tile):
    a, b, c = (f"memref<{rows}x{columns}xf32>" for rows, columns in ((m, k), (k, n), (m, n)))
    shared = f"memref<{tile}x{tile}xf32, {SHARED}>"

    def fetch(name, type, row, column, rows, columns):
        return f"""{_inside(f"in_{name}", row, column, rows, columns)}
      %from_{name} = scf.if %in_{name} -> f32 {{
        %x = memref.load %{name}[{row}, {column}] : {type}
        scf.yield %x : f32
      }} else {{
        scf.yield %zero : f32
      }}
      memref.store %from_{name}, %{name}_tile[%ty, %tx] : {shared}"""

    body = f"""    %zero = arith.constant 0.0 : f32
    %i = gpu.global_id y
    %j = gpu.global_id x
    %sum = scf.for %k = %c0 to %c{k} step %c{tile} iter_args(%outer = %zero) -> f32 {{
      %kx = arith.addi %k, %tx : index
      %ky = arith.addi %k, %ty : index
      {fetch("a", a, "%i", "%kx", m, k)}
      {fetch("b", b, "%ky", "%j", k, n)}
      gpu.barrier
      %partial = scf.for %l = %c0 to %c{tile} step %c1 iter_args(%inner = %outer) -> f32 {{
        %x = memref.load %a_tile[%ty, %l] : {shared}
        %y = memref.load %b_tile[%l, %tx] : {shared}
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %inner, %product : f32
        scf.yield %next : f32
      }}
      gpu.barrier
      scf.yield %partial : f32
    }}
    {_inside("in_c", "%i", "%j", m, n)}
    scf.if %in_c {{
      memref.store %sum, %c[%i, %j] : {c}
    }}"""
    attributions = f"workgroup(%a_tile : {shared}, %b_tile : {shared})"
    return launching(f"%a: {a}, %b: {b}, %c: {c}", body, (-(-n // tile), -(-m // tile)), (tile, tile), attributions)


def scan(rows, length):
    """Hillis and Steele's, of each row."""
    type, shared = f"memref<{rows}x{length}xi32>", f"memref<{length}xi32, {SHARED}>"
    body = f"""    %x = memref.load %data[%bx, %tx] : {type}
    memref.store %x, %sums[%tx] : {shared}
    %zero = arith.constant 0 : i32
    %last = scf.while (%distance = %c1) : (index) -> index {{
      %more = arith.cmpi ult, %distance, %c{length} : index
      scf.condition(%more) %distance : index
    }} do {{
    ^bb0(%distance: index):
      gpu.barrier
      %has_left = arith.cmpi uge, %tx, %distance : index
      %left = scf.if %has_left -> i32 {{
        %at = arith.subi %tx, %distance : index
        %found = memref.load %sums[%at] : {shared}
        scf.yield %found : i32
      }} else {{
        scf.yield %zero : i32
      }}
      gpu.barrier
      %own = memref.load %sums[%tx] : {shared}
      %sum = arith.addi %own, %left : i32
      memref.store %sum, %sums[%tx] : {shared}
      %next = arith.muli %distance, %c2 : index
      scf.yield %next : index
    }}
    %y = memref.load %sums[%tx] : {shared}
    memref.store %y, %data[%bx, %tx] : {type}"""
    return launching(f"%data: {type}", body, (rows,), (length,), f"workgroup(%sums : {shared})")


def histogram(length, bins, blocks, threads):
    data, counts, shared = f"memref<{length}xindex>", f"memref<{bins}xi32>", f"memref<{bins}xi32, {SHARED}>"
    body = f"""    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    scf.for %bin = %tx to %c{bins} step %sx {{
      memref.store %zero, %local[%bin] : {shared}
    }}
    gpu.barrier
    %first = gpu.global_id x
    %all = arith.muli %gx, %sx : index
    scf.for %i = %first to %c{length} step %all {{
      %bin = memref.load %data[%i] : {data}
      %old = memref.atomic_rmw addi %one, %local[%bin] : (i32, {shared}) -> i32
    }}
    gpu.barrier
    scf.for %bin = %tx to %c{bins} step %sx {{
      %count = memref.load %local[%bin] : {shared}
      %old = memref.atomic_rmw addi %count, %counts[%bin] : (i32, {counts}) -> i32
    }}"""
    return launching(f"%data: {data}, %counts: {counts}", body, (blocks,), (threads,), f"workgroup(%local : {shared})")


def warp_sums(rows, length):
    """A subgroup sums each row, by shuffling down."""
    body = f"""    %zero = arith.constant 0 : i32
    %width = arith.constant 32 : i32
    %own = scf.for %i = %tx to %c{length} step %sx iter_args(%sum = %zero) -> i32 {{
      %x = memref.load %data[%bx, %i] : memref<{rows}x{length}xi32>
      %next = arith.addi %sum, %x : i32
      scf.yield %next : i32
    }}
    %total = scf.for %round = %c0 to %c5 step %c1 iter_args(%sum = %own) -> i32 {{
      %distance = arith.shrui %c16, %round : index
      %offset = arith.index_cast %distance : index to i32
      %other, %valid = gpu.shuffle down %sum, %offset, %width : i32
      %next = arith.addi %sum, %other : i32
      scf.yield %next : i32
    }}
    %writes = arith.cmpi eq, %tx, %c0 : index
    scf.if %writes {{
      memref.store %total, %sums[%bx] : memref<{rows}xi32>
    }}"""
    return launching(f"%data: memref<{rows}x{length}xi32>, %sums: memref<{rows}xi32>", body, (rows,))


def mma_matmul(m, n, k):
    """`c += a @ b.T`, with a subgroup for each 16x16 tile, and two subgroups in a block."""
    a, b, c = f"memref<{m}x{k}xf16>", f"memref<{n}x{k}xf16>", f"memref<{m}x{n}xf32>"
    left, right, total = (
        f'!gpu.mma_matrix<16x16x{type}, "{role}Op">' for type, role in zip(("f16", "f16", "f32"), "ABC")
    )
    body = f"""    %warp = gpu.subgroup_id : index
    %i = arith.muli %by, %c16 : index
    %j = affine.apply affine_map<(b, w) -> (b * 32 + w * 16)>(%bx, %warp)
    %inside = arith.cmpi ult, %j, %c{n} : index
    scf.if %inside {{
      %start = gpu.subgroup_mma_load_matrix %c[%i, %j] {{leadDimension = {n} : index}} : {c} -> {total}
      %sum = scf.for %k = %c0 to %c{k} step %c16 iter_args(%so_far = %start) -> {total} {{
        %x = gpu.subgroup_mma_load_matrix %a[%i, %k] {{leadDimension = {k} : index}} : {a} -> {left}
        %y = gpu.subgroup_mma_load_matrix %b[%j, %k] {{leadDimension = {k} : index, transpose}} : {b} -> {right}
        %next = gpu.subgroup_mma_compute %x, %y, %so_far {{b_transpose}} : {left}, {right} -> {total}
        scf.yield %next : {total}
      }}
      gpu.subgroup_mma_store_matrix %sum, %c[%i, %j] {{leadDimension = {n} : index}} : {total}, {c}
    }}"""
    return launching(f"%a: {a}, %b: {b}, %c: {c}", body, (-(-n // 32), m // 16), (64,))

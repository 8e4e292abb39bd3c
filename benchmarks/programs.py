"""The texts that are measured."""


def tensor(*shape):
    return f"tensor<{'x'.join(map(str, shape))}xf32>"


def function(parameters, result, body):
    arguments = ", ".join(f"%{name}: {type}" for name, type in parameters.items())
    ending = f"return %r : {result}" if result else "return"
    return f"func.func @f({arguments}) {f'-> {result} ' if result else ''}{{\n{body}\n{ending}\n}}\n"


def generic(loops, operands, body, result="%r", reductions=""):
    """`operands` maps each name to its subscripts and type; the last is the output. The body yields %y."""
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(at)})>" for at, _ in operands.values())
    kinds = ", ".join('"reduction"' if loop in reductions else '"parallel"' for loop in loops)
    *inputs, (output, (_, type)) = operands.items()
    ins = f"{', '.join(name for name, _ in inputs)} : {', '.join(type for _, (_, type) in inputs)}"
    arguments = ", ".join([*(f"%x{k}: f32" for k in range(len(inputs))), "%out: f32"])
    header = f"{result} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
    lines = [f"{header} ins({ins}) outs({output} : {type}) {{", f"^bb0({arguments}):"]
    return "\n".join([*lines, *(f"  {line} : f32" for line in body), "  linalg.yield %y : f32", f"}} -> {type}"])


MULTIPLY_ADD = ["%p = arith.mulf %x0, %x1", "%y = arith.addf %out, %p"]


def matmul(sizes, lhs="ik", rhs="kj", out="ij"):
    types = {name: tensor(*(sizes[loop] for loop in at)) for name, at in zip("abc", (lhs, rhs, out))}
    operands = {f"%{name}": (at, types[name]) for name, at in zip("abc", (lhs, rhs, out))}
    return function(types, types["c"], generic("ijk", operands, MULTIPLY_ADD, reductions="k"))


def matmul_loops(size, order, dialect):
    type = f"memref<{size}x{size}xf32>"
    if dialect == "affine":
        loops, access = [f"affine.for %{loop} = 0 to {size} {{" for loop in order], "affine"
    else:
        loops = [f"%c{number} = arith.constant {number} : index" for number in (0, 1, size)]
        loops, access = loops + [f"scf.for %{loop} = %c0 to %c{size} step %c1 {{" for loop in order], "memref"
    body = f"""
      %x = {access}.load %a[%i, %k] : {type}
      %y = {access}.load %b[%k, %j] : {type}
      %z = {access}.load %c[%i, %j] : {type}
      %p = arith.mulf %x, %y : f32
      %s = arith.addf %z, %p : f32
      {access}.store %s, %c[%i, %j] : {type}
    }} }} }}"""
    return function(dict.fromkeys("abc", type), None, "\n".join(loops) + body)


def tiles(size, tile):
    whole, part = tensor(size, size), tensor(tile, tile)
    window = f"[%i, %j] [{tile}, {tile}] [1, 1]"
    constants = "\n".join(f"%c{number} = arith.constant {number} : index" for number in (0, tile, size))
    return function(
        {"a": whole, "b": whole},
        whole,
        f"""{constants}
        %r = scf.for %i = %c0 to %c{size} step %c{tile} iter_args(%rows = %b) -> {whole} {{
          %row = scf.for %j = %c0 to %c{size} step %c{tile} iter_args(%all = %rows) -> {whole} {{
            %x = tensor.extract_slice %a{window} : {whole} to {part}
            %y = tensor.extract_slice %all{window} : {whole} to {part}
            %z = arith.addf %x, %y : {part}
            %next = tensor.insert_slice %z into %all{window} : {part} into {whole}
            scf.yield %next : {whole}
          }}
          scf.yield %row : {whole}
        }}""",
    )


RECURRENCE = function(
    {"n": "index", "a": "f64", "b": "f64"},
    "f64",
    """%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %b) -> f64 {
      %p = arith.mulf %x, %a : f64
      %next = arith.addf %p, %b : f64
      scf.yield %next : f64
    }""",
)


def chain(ops):
    """Elementwise generics in a row, with about this many ops, and 7/5 as many lines."""
    type, lines, count = tensor(4, 8), [], ops // 5
    for k in range(count):
        operands = {f"%v{k}": ("ij", type), f"%e{k}": ("ij", type)}
        body = ["%p = arith.mulf %x0, %x0", "%y = arith.addf %p, %x0"]
        lines += [
            f"%e{k} = tensor.empty() : {type}",
            generic("ij", operands, body, "%r" if k == count - 1 else f"%v{k + 1}"),
        ]
    return function({"v0": type}, type, "\n".join(lines))


def branches(count):
    """Blocks in a row, each of which may branch to the last."""
    blocks = "".join(f"^b{k}:\n  cf.cond_br %c, ^b{count}, ^b{k + 1}\n" for k in range(count))
    return f"func.func @main(%c: i1) {{\n  cf.br ^b0\n{blocks}^b{count}:\n  return\n}}"


def constants(megabytes):
    """Ten hex constants that differ, summed."""
    count = megabytes * 10**6 // 80
    type, lines = tensor(count), []
    for k in range(10):
        lines.append(f'%c{k} = arith.constant dense<"0x{k:08X}{"0000803F" * (count - 1)}"> : {type}')
        lines.append(f"{'%r' if k == 9 else f'%v{k + 1}'} = arith.addf %v{k}, %c{k} : {type}")
    return function({"v0": type}, type, "\n".join(lines))

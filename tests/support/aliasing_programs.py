"""Random programs on tensors, made to tempt a bufferizer: any value may be read or written at any later time."""

import random
from itertools import count

BIG, TILE = "tensor<4x4xi32>", "tensor<2x2xi32>"
SAME = "affine_map<(i, j) -> (i, j)>"
FLIPPED = "affine_map<(i, j) -> (j, i)>"
HEADER = f"""
func.func private @pick(%a: {BIG}, %b: {BIG}, %c: i1) -> ({BIG}, {BIG}) {{
  %zero = arith.constant 0 : index
  %seven = arith.constant 7 : i32
  %changed = tensor.insert %seven into %b[%zero, %zero] : {BIG}
  %chosen = arith.select %c, %a, %changed : {BIG}
  return %chosen, %chosen : {BIG}, {BIG}
}}
func.func @f(%a: {BIG}, %b: {BIG}, %t: {TILE}, %yes: i1, %no: i1) -> ({BIG}, {BIG}, {TILE}, i32) {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%c3 = arith.constant 3 : index
%x = arith.constant 3 : i32
%k = arith.constant dense<[[1, 2], [3, 4]]> : {TILE}
%e = tensor.empty() : {BIG}
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.numbers = count()
        self.values = {BIG: ["%a", "%b"], TILE: ["%t", "%k"], "i32": ["%x"], "index": ["%c0", "%c1", "%c2"]}

    def pick(self, type):
        """Mostly a recent value, so that chains of writes form."""
        return self.random.choice(self.values[type][-self.random.choice([1, 1, 2, 4, 99]) :])

    def either(self):
        return self.random.choice([BIG, TILE])

    def name(self):
        return f"%v{next(self.numbers)}"

    def emit(self, text, *types):
        names = [self.name() for _ in types]
        self.lines.append(f"{', '.join(names)} = {text}")
        for name, type in zip(names, types):
            self.values.setdefault(type, []).append(name)
        return names[0]

    def body(self, depth, arguments, end):
        """The text of a region's ops. `end` is called inside, and returns the text of the terminator."""
        outer = self.lines, self.values
        self.lines, self.values = [], {type: list(names) for type, names in self.values.items()}
        for name, type in arguments:
            self.values[type].append(name)
        self.statements(self.random.randrange(4), depth + 1)
        terminator = end()
        text = "\n".join([*self.lines, terminator])
        self.lines, self.values = outer
        return text

    def picks(self, types):
        return f"{', '.join(map(self.pick, types))} : {', '.join(types)}"

    def statements(self, number, depth):
        flat = [self.fill, self.generic, self.insert, self.extract, self.slice, self.insert_slice, self.round_trip]
        flat += [self.select, self.reshape, self.transfer, self.call, self.pad, self.pair, self.generic]
        nested = [self.loop, self.branch, self.until, self.forall, self.round_trip] if depth < 3 else []
        for _ in range(number):
            self.random.choice(flat + nested)(depth)

    def window(self):
        return f"[{self.pick('index')}, {self.pick('index')}] [2, 2] [1, 1]"

    def fill(self, depth):
        dest = self.random.choice(["%e", self.pick(BIG)])
        self.emit(f"linalg.fill ins({self.pick('i32')} : i32) outs({dest} : {BIG}) -> {BIG}", BIG)

    def generic(self, depth):
        type, map = self.either(), self.random.choice([SAME, FLIPPED])
        self.emit(
            f"""linalg.generic {{indexing_maps = [{map}, {SAME}], iterator_types = ["parallel", "parallel"]}}
            ins({self.pick(type)} : {type}) outs({self.pick(type)} : {type}) {{ ^bb0(%in: i32, %out: i32):
            %p = arith.muli %in, %x : i32
            %s = arith.addi %p, {self.random.choice(["%out", "%x"])} : i32
            linalg.yield %s : i32 }} -> {type}""",
            type,
        )

    def pair(self, depth):
        dests = [self.random.choice(["%e", self.pick(BIG)]) for _ in range(2)]
        self.emit(
            f"""linalg.generic {{indexing_maps = [{SAME}, {SAME}, {SAME}], iterator_types = ["parallel", "parallel"]}}
            ins({self.pick(BIG)} : {BIG}) outs({", ".join(dests)} : {BIG}, {BIG}) {{ ^bb0(%in: i32, %o: i32, %o2: i32):
            %corner = tensor.extract {self.pick(BIG)}[%c0, %c0] : {BIG}
            %s = arith.addi %in, %corner : i32
            linalg.yield %in, %s : i32, i32 }} -> ({BIG}, {BIG})""",
            BIG,
            BIG,
        )

    def insert(self, depth):
        type = self.either()
        self.emit(f"tensor.insert {self.pick('i32')} into {self.pick(type)}[%c1, %c0] : {type}", type)

    def extract(self, depth):
        type = self.either()
        element = self.emit(f"tensor.extract {self.pick(type)}[%c1, %c0] : {type}", "element")
        self.emit(f"arith.addi {element}, {self.pick('i32')} : i32", "i32")

    def slice(self, depth):
        self.emit(f"tensor.extract_slice {self.pick(BIG)}{self.window()} : {BIG} to {TILE}", TILE)

    def insert_slice(self, depth):
        self.emit(
            f"tensor.insert_slice {self.pick(TILE)} into {self.pick(BIG)}{self.window()} : {TILE} into {BIG}", BIG
        )

    def round_trip(self, depth):
        whole, window = self.pick(BIG), self.window()
        self.emit(f"tensor.extract_slice {whole}{window} : {BIG} to {TILE}", TILE)
        self.statements(self.random.randrange(3), depth + 1)
        self.emit(f"tensor.insert_slice {self.pick(TILE)} into {whole}{window} : {TILE} into {BIG}", BIG)

    def condition(self):
        return self.random.choice(["%yes", "%no"])

    def select(self, depth):
        type = self.either()
        self.emit(f"arith.select {self.condition()}, {self.pick(type)}, {self.pick(type)} : {type}", type)

    def reshape(self, depth):
        flat = self.emit(f"tensor.collapse_shape {self.pick(TILE)} [[0, 1]] : {TILE} into tensor<4xi32>", "flat")
        flat = self.emit(f"tensor.insert {self.pick('i32')} into {flat}[%c3] : tensor<4xi32>", "flat")
        self.emit(f"tensor.expand_shape {flat} [[0, 1]] output_shape [2, 2] : tensor<4xi32> into {TILE}", TILE)

    def transfer(self, depth):
        source, dest = self.either(), self.either()
        row = self.emit(f"vector.transfer_read {self.pick(source)}[%c0, %c0], %x : {source}, vector<2xi32>", "row")
        self.emit(f"vector.transfer_write {row}, {self.pick(dest)}[%c1, %c0] : vector<2xi32>, {dest}", dest)

    def call(self, depth):
        arguments = f"{self.pick(BIG)}, {self.pick(BIG)}, {self.condition()}"
        self.emit(f"func.call @pick({arguments}) : ({BIG}, {BIG}, i1) -> ({BIG}, {BIG})", BIG, BIG)

    def pad(self, depth):
        body = f"{{ ^bb0(%row: index, %column: index): tensor.yield {self.pick('i32')} : i32 }}"
        self.emit(f"tensor.pad {self.pick(TILE)} low[1, 0] high[1, 2] {body} : {TILE} to {BIG}", BIG)

    def carried(self):
        types = [self.either() for _ in range(self.random.randint(1, 3))]
        names = [self.name() for _ in types]
        return types, names, ", ".join(f"{name} = {self.pick(type)}" for name, type in zip(names, types))

    def loop(self, depth):
        (types, names, starts), i = self.carried(), self.name()
        body = self.body(depth, [(i, "index"), *zip(names, types)], lambda: f"scf.yield {self.picks(types)}")
        bounds = f"{i} = %c0 to {self.random.choice(['%c0', '%c2', '%c3', '%c3'])} step %c1"
        self.emit(f"scf.for {bounds} iter_args({starts}) -> ({', '.join(types)}) {{\n{body}\n}}", *types)

    def branch(self, depth):
        types = [self.either() for _ in range(self.random.randint(1, 2))]
        first, second = (self.body(depth, [], lambda: f"scf.yield {self.picks(types)}") for _ in range(2))
        self.emit(f"scf.if {self.condition()} -> ({', '.join(types)}) {{\n{first}\n}} else {{\n{second}\n}}", *types)

    def until(self, depth):
        (types, names, starts), later = self.carried(), [self.name() for _ in range(3)]
        n, m, go, step = (self.name() for _ in range(4))
        test = f"{go} = arith.cmpi slt, {n}, %c2 : index\nscf.condition({go}) {n}, "
        advance = f"{step} = arith.addi {m}, %c1 : index\nscf.yield {step}, "
        before = self.body(depth, zip(names, types), lambda: test + self.picks(types).replace(":", ": index,"))
        after = self.body(depth, zip(later, types), lambda: advance + self.picks(types).replace(":", ": index,"))
        label, signature = ", ".join(map(": ".join, zip(later, types))), f"(index, {', '.join(types)})"
        self.emit(
            f"scf.while ({n} = %c0, {starts}) : {signature} -> {signature} {{\n{before}\n}} do {{\n"
            f"^bb0({m}: index, {label}):\n{after}\n}}",
            "count",
            *types,
        )

    def forall(self, depth):
        """An iteration sees only its own tile of the shared output, since anything more would be a race."""
        i, shared, tile = self.name(), self.name(), self.name()
        window = f"[{i}, 1] [2, 2] [1, 1]"

        def end():
            insert = f"tensor.parallel_insert_slice {self.pick(TILE)} into {shared}{window} : {TILE} into {BIG}"
            return f"scf.forall.in_parallel {{ {insert} }}"

        body = (
            f"{tile} = tensor.extract_slice {shared}{window} : {BIG} to {TILE}\n{self.body(depth, [(tile, TILE)], end)}"
        )
        header = f"scf.forall ({i}) = (0) to (4) step (2) shared_outs({shared} = {self.pick(BIG)}) -> ({BIG})"
        self.emit(
            f"{header} {{\n{body}\n}}",
            BIG,
        )


def random_program(seed):
    """Its `@f` takes two 4x4 tensors, a 2x2 one, true and false."""
    writer = Writer(seed)
    writer.statements(10, 0)
    return "\n".join([HEADER, *writer.lines, f"return {writer.picks([BIG, BIG, TILE, 'i32'])}", "}"])

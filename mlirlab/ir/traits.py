"""Facts about an op that generic code relies on. Combine them with `|` and ask with `op.has(...)`."""

# Effects. An op that declares none of these is taken to write. The ops in its regions count too.
PURE = 1 << 0
READS = 1 << 1  # reads memory or a mutable global
ALLOCATES = 1 << 2  # returns new memory
WRITES = 1 << 3
MAY_FAIL = 1 << 4  # has no effect, but some inputs are an error, so it must not be run speculatively

# Structure.
TERMINATOR = 1 << 5
NO_TERMINATOR = 1 << 6  # its blocks do not end with one
MANY_BLOCKS = 1 << 7  # its regions may branch
ISOLATED = 1 << 8  # its regions see no value from outside
SYMBOL_TABLE = 1 << 9
DECLARATION = 1 << 10  # is never run where it stands: a function, a global, a module
INITIALIZER = 1 << 11  # a declaration whose body runs before the entry function
EVEN_OPERANDS = 1 << 12  # its variadic operand groups have one length
NEVER_RETURNS = 1 << 13  # a terminator that may end any block, as it only fails
ENDS_ANY_FUNCTION = 1 << 14  # a terminator that may end the body of another dialect's function
NO_SEGMENT_SIZES = 1 << 15  # its generic form does not say how long its operand groups are
GRAPH_REGIONS = 1 << 23  # in a region of one block, a value may be used before it is defined
SHARES_SCOPE = 1 << 24  # its regions may be made to use values from around it, like those of a loop or a conditional

# Algebra.
CONSTANT = 1 << 16  # takes no operands; if it has a `value` attribute, that is its result
COMMUTATIVE = 1 << 17
ELEMENTWISE = 1 << 18  # each result element depends only on the operand elements at its position
INVOLUTION = 1 << 25  # f(f(x)) is x
RIGHT_IDENTITY_ZERO = 1 << 26  # f(x, 0) is x; an op with a monoid need not say so
RIGHT_IDENTITY_ONE = 1 << 27  # f(x, 1) is x
REARRANGES = 1 << 28  # each result element is some element of its first operand
BROADCASTS = 1 << 29  # the same, but it repeats them, so it is shorter than the constant that it would fold to
NEVER_FOLDED = 1 << 30  # pure, but it stays even if its operands are constants

# Where it runs, once a program is cut into dispatches. Any other pure op that makes tensors gets a kernel.
STAYS_ON_HOST = 1 << 40  # is bookkeeping, such as a change of shape
DEVICE_CODE = 1 << 41  # stands only in a kernel, so a function that holds it is one already

# How a graph colours it, unless its loops or its other traits tell.
REDUCES = 1 << 42  # combines many elements into one
MOVES_DATA = 1 << 43  # computes nothing

# What may change if its integers get a narrower type.
DEPENDS_ON_WIDTH = 1 << 31  # its result, however small the operands are
SHIFTS = 1 << 32  # whether its second operand is less than the width
READS_UNSIGNED = 1 << 33  # what it takes a negative operand for

# How its evaluator is called.
LANEWISE = 1 << 19  # takes arrays in place of scalars, one lane per loop iteration; ELEMENTWISE implies it
USES_RUN = 1 << 20  # takes the `Run` as its first argument
PASSES_POISON = 1 << 21  # is handed poisoned values as they are
MUTATES_ARGUMENTS = 1 << 22  # writes to the tensors that it gives to its region

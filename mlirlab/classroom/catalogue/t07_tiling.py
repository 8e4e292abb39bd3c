"""Tiles and caches."""

from mlirlab.classroom import FixIR, PickTiles, sample
from mlirlab.classroom.catalogue.structure import tiles_of

EXERCISES = [
    PickTiles(
        "fit-the-cache",
        title="As large as fits",
        difficulty="easy",
        task="Pick tile sizes for the loops `i`, `j` and `k` of this matmul. The three slices that one tile touches "
        "must fit in 4,096 bytes together, and there may be at most 64 tiles.",
        source="""
            func.func @matmul(%a: tensor<64x64xf32>, %b: tensor<64x64xf32>, %c: tensor<64x64xf32>)
                -> tensor<64x64xf32> {
              %y = linalg.matmul ins(%a, %b : tensor<64x64xf32>, tensor<64x64xf32>)
                  outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
              return %y : tensor<64x64xf32>
            }""",
        starter=[32, 32, 32],
        cache_bytes=4096,
        most_tiles=64,
        hints=[
            "A tile touches `i*k + k*j + i*j` elements, of four bytes each.",
            "For a given footprint, a cube holds the most points. A size that divides 64 leaves no partial tile.",
        ],
    ),
    PickTiles(
        "tile-a-transpose",
        title="Use the whole line",
        difficulty="medium",
        task="A transpose reads along rows and writes along columns. Pick sizes for its two loops so that a cache of "
        "2,048 bytes, with lines of 64, misses at most 1,200 times. Touching every line once takes 1,152.",
        source="""
            func.func @transpose(%x: tensor<96x96xf32>, %out: tensor<96x96xf32>) -> tensor<96x96xf32> {
              %y = linalg.transpose ins(%x : tensor<96x96xf32>) outs(%out : tensor<96x96xf32>) permutation = [1, 0]
              return %y : tensor<96x96xf32>
            }""",
        starter=[1, 96],
        cache_bytes=2048,
        must_fit=False,
        most_misses=1200,
        hints=[
            "A miss fetches a whole line: 16 floats. Are they all used before the line is evicted?",
            "One operand's lines run along the first loop, and the other's along the second. Serve both.",
        ],
    ),
    FixIR(
        "last-tile",
        title="The last tile",
        difficulty="medium",
        task="This squares a vector in tiles of 4. Make it right for every length, and keep the tiles of 4.",
        starter="""
            func.func @square(%x: tensor<?xf32>) -> tensor<?xf32> {
              %c0 = arith.constant 0 : index
              %c4 = arith.constant 4 : index
              %n = tensor.dim %x, %c0 : tensor<?xf32>
              %y = scf.for %i = %c0 to %n step %c4 iter_args(%out = %x) -> (tensor<?xf32>) {
                %size = affine.min affine_map<(i)[n] -> (4, n)>(%i)[%n]
                %tile = tensor.extract_slice %x[%i] [%size] [1] : tensor<?xf32> to tensor<?xf32>
                %squares = arith.mulf %tile, %tile : tensor<?xf32>
                %next = tensor.insert_slice %squares into %out[%i] [%size] [1] : tensor<?xf32> into tensor<?xf32>
                scf.yield %next : tensor<?xf32>
              }
              return %y : tensor<?xf32>
            }""",
        reference=lambda x: x * x,
        inputs=sample("Nxf32", sizes=(0, 1, 3, 4, 5, 6, 8, 11, 16, 37, 130)),
        rules=[tiles_of(4)],
        hints=[
            "With 5 elements, where does the second tile start, and how many are left from there?",
            "`affine.min` gives the least of its map's results, and they may be expressions in `i` and `n`.",
        ],
    ),
    PickTiles(
        "fewest-misses",
        title="Tune a matmul",
        difficulty="hard",
        task="Pick sizes for `i`, `j` and `k` so that a cache of 4,096 bytes misses at most 900 times. One tile "
        "must fit in it. The best tile is not a cube.",
        source="""
            func.func @matmul(%a: tensor<48x48xf32>, %b: tensor<48x48xf32>, %c: tensor<48x48xf32>)
                -> tensor<48x48xf32> {
              %y = linalg.matmul ins(%a, %b : tensor<48x48xf32>, tensor<48x48xf32>)
                  outs(%c : tensor<48x48xf32>) -> tensor<48x48xf32>
              return %y : tensor<48x48xf32>
            }""",
        starter=[8, 8, 8],
        cache_bytes=4096,
        most_misses=900,
        hints=[
            "The cache holds 64 lines of 16 floats. A slice that is 8 wide wastes half of each line that it fetches.",
            "`k` is the innermost loop over tiles, so the slice of `c` can stay in the cache while the others change.",
            "`b` is fetched again for each row of tiles, and `a` for each column. Make both few, and pay with `k`.",
        ],
    ),
]

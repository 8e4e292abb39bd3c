"""Pooling: the sum, the maximum or the minimum of each window.

sliding.py says how to read the layouts.
"""

from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.sliding import Pooling


@linalg.op("pooling_nwc_sum")
class PoolingNwcSum(Pooling):
    """The sum of each window and the output.

    The image is nwc, the window w, the output nwc (n: batch, c: input channel).
    """

    layouts = "nwc,W,nwc"
    function = "add"


@linalg.op("pooling_nwc_max")
class PoolingNwcMax(Pooling):
    """The max of each window and the output.

    The image is nwc, the window w, the output nwc (n: batch, c: input channel).
    """

    layouts = "nwc,W,nwc"
    function = "max_signed"


@linalg.op("pooling_nwc_min")
class PoolingNwcMin(Pooling):
    """The min of each window and the output.

    The image is nwc, the window w, the output nwc (n: batch, c: input channel).
    """

    layouts = "nwc,W,nwc"
    function = "min_signed"


@linalg.op("pooling_nwc_max_unsigned")
class PoolingNwcMaxUnsigned(Pooling):
    """The unsigned max of each window and the output.

    The image is nwc, the window w, the output nwc (n: batch, c: input channel).
    """

    layouts = "nwc,W,nwc"
    function = "max_unsigned"


@linalg.op("pooling_nwc_min_unsigned")
class PoolingNwcMinUnsigned(Pooling):
    """The unsigned min of each window and the output.

    The image is nwc, the window w, the output nwc (n: batch, c: input channel).
    """

    layouts = "nwc,W,nwc"
    function = "min_unsigned"


@linalg.op("pooling_ncw_sum")
class PoolingNcwSum(Pooling):
    """The sum of each window and the output.

    The image is ncw, the window w, the output ncw (n: batch, c: input channel).
    """

    layouts = "ncw,W,ncw"
    function = "add"


@linalg.op("pooling_ncw_max")
class PoolingNcwMax(Pooling):
    """The max of each window and the output.

    The image is ncw, the window w, the output ncw (n: batch, c: input channel).
    """

    layouts = "ncw,W,ncw"
    function = "max_signed"


@linalg.op("pooling_nhwc_sum")
class PoolingNhwcSum(Pooling):
    """The sum of each window and the output.

    The image is nhwc, the window hw, the output nhwc (n: batch, c: input channel).
    """

    layouts = "nhwc,HW,nhwc"
    function = "add"


@linalg.op("pooling_nhwc_max")
class PoolingNhwcMax(Pooling):
    """The max of each window and the output.

    The image is nhwc, the window hw, the output nhwc (n: batch, c: input channel).
    """

    layouts = "nhwc,HW,nhwc"
    function = "max_signed"


@linalg.op("pooling_nhwc_min")
class PoolingNhwcMin(Pooling):
    """The min of each window and the output.

    The image is nhwc, the window hw, the output nhwc (n: batch, c: input channel).
    """

    layouts = "nhwc,HW,nhwc"
    function = "min_signed"


@linalg.op("pooling_nhwc_max_unsigned")
class PoolingNhwcMaxUnsigned(Pooling):
    """The unsigned max of each window and the output.

    The image is nhwc, the window hw, the output nhwc (n: batch, c: input channel).
    """

    layouts = "nhwc,HW,nhwc"
    function = "max_unsigned"


@linalg.op("pooling_nhwc_min_unsigned")
class PoolingNhwcMinUnsigned(Pooling):
    """The unsigned min of each window and the output.

    The image is nhwc, the window hw, the output nhwc (n: batch, c: input channel).
    """

    layouts = "nhwc,HW,nhwc"
    function = "min_unsigned"


@linalg.op("pooling_nchw_sum")
class PoolingNchwSum(Pooling):
    """The sum of each window and the output.

    The image is nchw, the window hw, the output nchw (n: batch, c: input channel).
    """

    layouts = "nchw,HW,nchw"
    function = "add"


@linalg.op("pooling_nchw_max")
class PoolingNchwMax(Pooling):
    """The max of each window and the output.

    The image is nchw, the window hw, the output nchw (n: batch, c: input channel).
    """

    layouts = "nchw,HW,nchw"
    function = "max_signed"


@linalg.op("pooling_ndhwc_sum")
class PoolingNdhwcSum(Pooling):
    """The sum of each window and the output.

    The image is ndhwc, the window dhw, the output ndhwc (n: batch, c: input channel).
    """

    layouts = "ndhwc,DHW,ndhwc"
    function = "add"


@linalg.op("pooling_ndhwc_max")
class PoolingNdhwcMax(Pooling):
    """The max of each window and the output.

    The image is ndhwc, the window dhw, the output ndhwc (n: batch, c: input channel).
    """

    layouts = "ndhwc,DHW,ndhwc"
    function = "max_signed"


@linalg.op("pooling_ndhwc_min")
class PoolingNdhwcMin(Pooling):
    """The min of each window and the output.

    The image is ndhwc, the window dhw, the output ndhwc (n: batch, c: input channel).
    """

    layouts = "ndhwc,DHW,ndhwc"
    function = "min_signed"

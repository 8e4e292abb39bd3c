"""Convolutions of each channel on its own.

sliding.py says how to read the layouts.
"""

from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.sliding import Convolution


@linalg.op("depthwise_conv_1d_nwc_wc")
class DepthwiseConv1DNwcWc(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is nwc, the window wc, the output nwc (n: batch, c: input channel).
    """

    layouts = "nwc,Wc,nwc"


@linalg.op("depthwise_conv_1d_ncw_cw")
class DepthwiseConv1DNcwCw(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is ncw, the window cw, the output ncw (n: batch, c: input channel).
    """

    layouts = "ncw,cW,ncw"
    loops = "nwcW"


@linalg.op("depthwise_conv_1d_nwc_wcm")
class DepthwiseConv1DNwcWcm(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is nwc, the window wcm, the output nwcm (n: batch, c: input channel, m: channel multiplier).
    """

    layouts = "nwc,Wcm,nwcm"


@linalg.op("depthwise_conv_2d_nhwc_hwc")
class DepthwiseConv2DNhwcHwc(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is nhwc, the window hwc, the output nhwc (n: batch, c: input channel).
    """

    layouts = "nhwc,HWc,nhwc"


@linalg.op("depthwise_conv_2d_nhwc_hwc_q")
class DepthwiseConv2DNhwcHwcQ(Convolution):
    """A depthwise_conv_2d_nhwc_hwc that first subtracts a zero point from each operand."""

    layouts = "nhwc,HWc,,,nhwc"


@linalg.op("depthwise_conv_2d_nchw_chw")
class DepthwiseConv2DNchwChw(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is nchw, the window chw, the output nchw (n: batch, c: input channel).
    """

    layouts = "nchw,cHW,nchw"
    loops = "nhwcHW"


@linalg.op("depthwise_conv_2d_nhwc_hwcm")
class DepthwiseConv2DNhwcHwcm(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is nhwc, the window hwcm, the output nhwcm (n: batch, c: input channel, m: channel multiplier).
    """

    layouts = "nhwc,HWcm,nhwcm"


@linalg.op("depthwise_conv_2d_nhwc_hwcm_q")
class DepthwiseConv2DNhwcHwcmQ(Convolution):
    """A depthwise_conv_2d_nhwc_hwcm that first subtracts a zero point from each operand."""

    layouts = "nhwc,HWcm,,,nhwcm"


@linalg.op("depthwise_conv_3d_ndhwc_dhwc")
class DepthwiseConv3DNdhwcDhwc(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is ndhwc, the window dhwc, the output ndhwc (n: batch, c: input channel).
    """

    layouts = "ndhwc,DHWc,ndhwc"
    loops = "ndhwDHWc"


@linalg.op("depthwise_conv_3d_ncdhw_cdhw")
class DepthwiseConv3DNcdhwCdhw(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is ncdhw, the window cdhw, the output ncdhw (n: batch, c: input channel).
    """

    layouts = "ncdhw,cDHW,ncdhw"
    loops = "ndhwDHWc"


@linalg.op("depthwise_conv_3d_ndhwc_dhwcm")
class DepthwiseConv3DNdhwcDhwcm(Convolution):
    """Adds a convolution of each channel on its own to the output.

    The image is ndhwc, the window dhwcm, the output ndhwcm (n: batch, c: input channel, m: channel multiplier).
    """

    layouts = "ndhwc,DHWcm,ndhwcm"
    loops = "ndhwmDHWc"

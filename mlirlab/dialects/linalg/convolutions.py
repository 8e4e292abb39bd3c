"""Convolutions in which each output channel sums over all input channels, or over those of its group.

sliding.py says how to read the layouts.
"""

from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.sliding import Convolution


@linalg.op("conv_1d")
class Conv1D(Convolution):
    """Adds a convolution to the output. The image is w, the window w, the output w."""

    layouts = "w,W,w"


@linalg.op("conv_2d")
class Conv2D(Convolution):
    """Adds a convolution to the output. The image is hw, the window hw, the output hw."""

    layouts = "hw,HW,hw"


@linalg.op("conv_3d")
class Conv3D(Convolution):
    """Adds a convolution to the output. The image is dhw, the window dhw, the output dhw."""

    layouts = "dhw,DHW,dhw"


@linalg.op("conv_1d_nwc_wcf")
class Conv1DNwcWcf(Convolution):
    """Adds a convolution to the output.

    The image is nwc, the window wcf, the output nwf (n: batch, c: input channel, f: output channel).
    """

    layouts = "nwc,Wcf,nwf"


@linalg.op("conv_1d_ncw_fcw")
class Conv1DNcwFcw(Convolution):
    """Adds a convolution to the output.

    The image is ncw, the window fcw, the output nfw (n: batch, c: input channel, f: output channel).
    """

    layouts = "ncw,fcW,nfw"


@linalg.op("conv_2d_nhwc_hwcf")
class Conv2DNhwcHwcf(Convolution):
    """Adds a convolution to the output.

    The image is nhwc, the window hwcf, the output nhwf (n: batch, c: input channel, f: output channel).
    """

    layouts = "nhwc,HWcf,nhwf"


@linalg.op("conv_2d_nhwc_hwcf_q")
class Conv2DNhwcHwcfQ(Convolution):
    """A conv_2d_nhwc_hwcf that first subtracts a zero point from each operand."""

    layouts = "nhwc,HWcf,,,nhwf"


@linalg.op("conv_2d_nhwc_fhwc")
class Conv2DNhwcFhwc(Convolution):
    """Adds a convolution to the output.

    The image is nhwc, the window fhwc, the output nhwf (n: batch, c: input channel, f: output channel).
    """

    layouts = "nhwc,fHWc,nhwf"


@linalg.op("conv_2d_nhwc_fhwc_q")
class Conv2DNhwcFhwcQ(Convolution):
    """A conv_2d_nhwc_fhwc that first subtracts a zero point from each operand."""

    layouts = "nhwc,fHWc,,,nhwf"


@linalg.op("conv_2d_nchw_fchw")
class Conv2DNchwFchw(Convolution):
    """Adds a convolution to the output.

    The image is nchw, the window fchw, the output nfhw (n: batch, c: input channel, f: output channel).
    """

    layouts = "nchw,fcHW,nfhw"


@linalg.op("conv_2d_nchw_fchw_q")
class Conv2DNchwFchwQ(Convolution):
    """A conv_2d_nchw_fchw that first subtracts a zero point from each operand."""

    layouts = "nchw,fcHW,,,nfhw"


@linalg.op("conv_2d_ngchw_fgchw")
class Conv2DNgchwFgchw(Convolution):
    """Adds a convolution to the output.

    The image is ngchw, the window fgchw, the output ngfhw (n: batch, g: group, c: input channel, f: output channel).
    """

    layouts = "ngchw,fgcHW,ngfhw"


@linalg.op("conv_2d_ngchw_gfchw")
class Conv2DNgchwGfchw(Convolution):
    """Adds a convolution to the output.

    The image is ngchw, the window gfchw, the output ngfhw (n: batch, g: group, c: input channel, f: output channel).
    """

    layouts = "ngchw,gfcHW,ngfhw"


@linalg.op("conv_2d_ngchw_gfchw_q")
class Conv2DNgchwGfchwQ(Convolution):
    """A conv_2d_ngchw_gfchw that first subtracts a zero point from each operand."""

    layouts = "ngchw,gfcHW,,,ngfhw"


@linalg.op("conv_2d_nhwgc_gfhwc")
class Conv2DNhwgcGfhwc(Convolution):
    """Adds a convolution to the output.

    The image is nhwgc, the window gfhwc, the output nhwgf (n: batch, g: group, c: input channel, f: output channel).
    """

    layouts = "nhwgc,gfHWc,nhwgf"


@linalg.op("conv_2d_nhwgc_gfhwc_q")
class Conv2DNhwgcGfhwcQ(Convolution):
    """A conv_2d_nhwgc_gfhwc that first subtracts a zero point from each operand."""

    layouts = "nhwgc,gfHWc,,,nhwgf"


@linalg.op("conv_3d_ndhwc_dhwcf")
class Conv3DNdhwcDhwcf(Convolution):
    """Adds a convolution to the output.

    The image is ndhwc, the window dhwcf, the output ndhwf (n: batch, c: input channel, f: output channel).
    """

    layouts = "ndhwc,DHWcf,ndhwf"


@linalg.op("conv_3d_ndhwc_dhwcf_q")
class Conv3DNdhwcDhwcfQ(Convolution):
    """A conv_3d_ndhwc_dhwcf that first subtracts a zero point from each operand."""

    layouts = "ndhwc,DHWcf,,,ndhwf"


@linalg.op("conv_3d_ncdhw_fcdhw")
class Conv3DNcdhwFcdhw(Convolution):
    """Adds a convolution to the output.

    The image is ncdhw, the window fcdhw, the output nfdhw (n: batch, c: input channel, f: output channel).
    """

    layouts = "ncdhw,fcDHW,nfdhw"

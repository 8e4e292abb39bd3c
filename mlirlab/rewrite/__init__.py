"""Changing IR: a builder, patterns, and the two drivers that apply them. No dialect is named here."""

from mlirlab.ir.rewriter import replace
from mlirlab.rewrite.bufferizable import BufferBuilder, Bufferizable
from mlirlab.rewrite.builder import Builder
from mlirlab.rewrite.constants import constant_of, integer_of, is_constant
from mlirlab.rewrite.conversion import (
    ConversionBuilder,
    ConversionTarget,
    TypeConverter,
    apply_conversion,
    convert_signatures,
)
from mlirlab.rewrite.dead_code import erase_dead_ops, is_dead
from mlirlab.rewrite.driver import apply_patterns
from mlirlab.rewrite.journal import Journal, Match, Remark
from mlirlab.rewrite.patterns import Decline, Pattern, pattern, patterns_in
from mlirlab.rewrite.tileable import Reordering, Span, Tile, Tileable, Window

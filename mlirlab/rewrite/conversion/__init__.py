"""Dialect conversion: rewriting until every op is legal, while types change along the way.

target.py   which ops may stay
types.py    what each type becomes
casts.py    what joins converted ops to those that are still to come
builder.py  what a pattern is given, to get at converted values
driver.py   applies the patterns, and says what was left and why
"""

from mlirlab.rewrite.conversion.builder import ConversionBuilder, convert_signatures
from mlirlab.rewrite.conversion.driver import apply_conversion
from mlirlab.rewrite.conversion.target import ConversionTarget
from mlirlab.rewrite.conversion.types import TypeConverter

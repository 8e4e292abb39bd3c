"""Changing IR: a builder, patterns, and the driver that applies them. No dialect is named here."""

from mlirlab.rewrite.builder import Builder
from mlirlab.rewrite.driver import Journal, Match, Remark, apply_patterns, erase_dead_ops, is_dead, replace
from mlirlab.rewrite.patterns import Decline, Pattern, constant_of, is_constant, pattern, patterns_in

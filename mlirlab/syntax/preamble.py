"""What stands in a file beside its ops: aliases, resources, and the `// -----` lines between its parts."""

import re
from collections import ChainMap
from collections.abc import Iterator

from mlirlab.diagnostics import MLIRError, Source
from mlirlab.syntax import literals
from mlirlab.syntax.attributes import Resource
from mlirlab.syntax.parts import name_in_part, part_ends
from mlirlab.syntax.pieces import PieceReader
from mlirlab.syntax.pool import HANDLE, Pool
from mlirlab.syntax.scanner import hint_for

_RESOURCE = re.compile(rf'("[^"\n]*"|(?<![\w$.-])[\w$.-]++)\s*:\s*"0x({HANDLE}|[0-9a-fA-F]*)"')
_RESOURCE_SECTION = re.compile(r"\{-#(?=\s)")


class PreambleReader(PieceReader):
    def __init__(self, source: Source, pool: Pool | None = None) -> None:
        super().__init__(source, pool)
        self._may_redefine_aliases = "// -----" in source.text
        self._all_locations: dict[str, str] = {}
        self.attributes.locations = source.location_aliases

    def parts(self) -> Iterator[int]:
        """Get ready for each part in turn, and yield where it ends.

        Resources and location aliases stand after the ops that use them. A part's own hide those of other parts.
        """
        resources: dict[str, Resource] = {}
        for name, blob in self._blobs(0, len(self.code)):
            resources.setdefault(name, Resource(name, blob))
        ends = part_ends(self.source.text)
        if len(ends) == 1:
            self.attributes.use_resources(resources)
            yield ends[0]
            return
        whole = self.source
        for number, (start, end) in enumerate(zip([0, *ends], ends), 1):
            own = {
                name: Resource(name_in_part(name, number), blob)
                for name, blob in self._blobs(start, end)
                if blob != resources[name].blob
            }
            self.attributes.use_resources(ChainMap(own, resources))
            self.attributes.locations = ChainMap({}, self._all_locations)
            self.source = whole.with_location_aliases(self.attributes.locations)
            yield end

    def accept_preamble(self) -> bool:
        """Read the definition of an alias, or pass over a resource section, if one is next."""
        if self.token[0] in "#!" and len(self.token) > 1:
            self._alias()
        elif self.token == "{-#":
            self.seek(self._end_of_section(self.start) + len("#-}"))
        else:
            return False
        return True

    def _alias(self) -> None:
        location = self.at(self.start)
        name = self.advance()
        if not self.accept("="):
            raise MLIRError(f"expected '=' after the alias {name}", location, hint=hint_for("#"))
        if self.token == "loc":
            self.attributes.locations[name] = self._all_locations[name] = self.origin() or "unknown"
            return
        if name in self.attributes.aliases and not self._may_redefine_aliases:
            raise MLIRError(f"the alias {name} is already defined", location)
        self.accept("type")  # as written until mid-2022
        start = self.start
        self._skip_attribute()
        if self.accept(":"):  # after a string
            self._skip_type()
        try:
            self.attributes.define(name, self.code[start : self.previous_end], self.at(start))
        except MLIRError as error:
            raise error.blame(name, location) from None

    def _blobs(self, start: int, end: int) -> Iterator[tuple[str, str]]:
        """The names and the hex digits in the resource sections that start between these offsets."""
        while section := _RESOURCE_SECTION.search(self.code, start, end):
            start = self._end_of_section(section.start())
            for name, blob in _RESOURCE.findall(self.code, section.end(), start):
                yield literals.unquote(name) if name[0] == '"' else name, self.attributes.pool.digits(blob)

    def _end_of_section(self, start: int) -> int:
        end = self.code.find("#-}", start)
        if end < 0:
            raise MLIRError("this resource section is never closed by '#-}'", self.at(start))
        return end

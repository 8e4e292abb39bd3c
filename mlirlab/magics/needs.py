"""`%%needs`, for a cell of Python that uses a package which not every student can install."""

from importlib import import_module, invalidate_caches

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class


@magics_class
class NeedsMagics(Magics):
    @cell_magic
    def needs(self, line: str, cell: str) -> None:
        """%%needs PACKAGE...: run this cell of Python if they can be imported. If not, say so, and carry on."""
        packages = line.partition("#")[0].split()
        if not packages or not all(part.isidentifier() for package in packages for part in package.split(".")):
            raise UsageError("name the packages as you would import them, as in %%needs triton")
        invalidate_caches()  # it may have been installed a moment ago
        for package in packages:
            try:
                import_module(package)
            except ImportError as error:
                print(f"Skipped: this cell needs {package}, which cannot be imported here ({error}).")
                return
        assert self.shell
        self.shell.run_cell(f"# %%needs {line}\n{cell}")  # the comment keeps the lines' numbers

import sys

from mlirlab.cli import main

sys.exit(main())

"""``python -m workbench`` is the ``workbench`` command."""

import sys

from workbench.app.cli import main

sys.exit(main())

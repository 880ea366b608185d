"""MLflow models of format 1 name `icdlab.experiments.pyfunc` as their loader, wherever they are stored."""

import sys

from icdlab.serving import pyfunc

sys.modules[f"{__name__}.pyfunc"] = pyfunc

"""Start a worker by file name, in an environment where crosscheck need not be installed."""

import importlib
import sys
import types
from pathlib import Path

if __name__ == "__main__":
    folder = Path(__file__).resolve().parent
    # Under a private package name, these modules cannot shadow a `model.py` of the user's.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    package = types.ModuleType("_crosscheck_worker")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    importlib.import_module("_crosscheck_worker.serve").serve(Path(sys.argv[1]), *sys.argv[2:])

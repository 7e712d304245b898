"""Python runs this at start-up, from PYTHONPATH. It loads the probe just after `import torch`.

Every Python that the program starts runs it too, so it keeps to what old ones can read.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location

_HERE = os.path.dirname(__file__)
_PACKAGE = "_acttui_probe"


def _load_probe() -> None:
    try:
        spec = spec_from_file_location(_PACKAGE, os.path.join(_HERE, os.pardir, "__init__.py"))
        assert spec is not None
        sys.modules[_PACKAGE] = module_from_spec(spec)
        __import__(_PACKAGE + ".start", fromlist=["_"]).from_environment()
    except Exception as error:
        print("acttui: this process is not watched:", error, file=sys.stderr)


class _AfterTorch:
    """Stays in place until torch has run, as libraries look for it without importing it."""

    is_looking = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "torch" or self.is_looking:
            return None
        self.is_looking = True
        try:
            spec = find_spec(name)
        finally:
            self.is_looking = False
        if spec is None or spec.loader is None:
            return None
        run_torch = spec.loader.exec_module

        def run_then_watch(module: object) -> None:
            run_torch(module)  # type: ignore[arg-type]
            if getattr(module, "__name__", "") == "torch" and self in sys.meta_path:  # type: ignore[comparison-overlap]
                sys.meta_path.remove(self)  # type: ignore[arg-type]
                _load_probe()

        spec.loader.exec_module = run_then_watch  # type: ignore[method-assign]
        return spec


def _run_the_one_that_this_hides() -> None:
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


sys.path[:] = [folder for folder in sys.path if folder != _HERE]
sys.meta_path.insert(0, _AfterTorch())  # type: ignore[arg-type]
_run_the_one_that_this_hides()

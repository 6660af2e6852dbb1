"""Records what the tests do with a project whose modules have already been imported."""

import sys
from collections.abc import Collection

from ....calls.model import Interface
from ..recorder import Recorder
from .loading import real_path
from .survey import loaded_files


def recorder_for(interface: Interface, units: Collection[str], root: str) -> Recorder:
    files = loaded_files()
    own = [name for name, file in files.items() if real_path(file) in units]
    homes = {name: sys.modules[home] for name, home in interface.homes.items() if home in own}
    before = {name: vars(module).get(name) for name, module in homes.items()}
    recorder = Recorder(interface, tuple(files[name] for name in own))
    recorder.watch([sys.modules[name] for name in own])
    # Tests and packages have taken these names already.
    watched = {id(before[name]): vars(module)[name] for name, module in homes.items() if callable(before[name])}
    for name, file in files.items():
        is_test_or_package = real_path(file) not in units or file.endswith("__init__.py")
        if is_test_or_package and real_path(file).startswith(root):
            scope = vars(sys.modules[name])
            scope.update({key: watched[id(value)] for key, value in scope.items() if id(value) in watched})
    return recorder

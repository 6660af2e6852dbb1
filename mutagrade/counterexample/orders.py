"""What `pytest_plugin` is to do."""

from msgspec import Struct

from ..calls.model import Interface

ORDERS = "MUTAGRADE_ORDERS"  # the variable that names their file


class Orders(Struct, frozen=True):
    records: Interface | None = None  # the names whose calls to record; None to confine the tests
    units: tuple[str, ...] = ()  # relative to the copy
    calls_file: str = ""

"""What the judge tells a child, and the events that the child writes back, one JSON line each."""

from msgspec import Raw, Struct, field

from ..project.model import Limits
from ..source.code import Source

# These files lie in a server's folder.
SETUP_FILE = "setup.json"
ERRORS_FILE = "errors"
# These lie in a job's folder, which has an ERRORS_FILE too.
JOB_FILE = "job.json"
EVENTS_FILE = "events"
FINGERPRINT_FILE = "fingerprint"  # It has the hash of a probe's cases. A confined candidate cannot write it.
SCRATCH = "scratch"
PIPES = ("requests", "answers")  # These lie in the scratch folder of a job that runs beside another.

MAX_REPORT_MB = 48
INSIDE_RUNNER = "MUTAGRADE_RUNNER"
REFERENCE_PLUGIN = "use_reference"  # An exercise has this plugin for plain pytest alone.


class Setup(Struct, frozen=True):
    """What all the children of one server share. It holds no learner's solution, since a fork inherits it."""

    host: str  # This names a subclass of `host.Host`, as in "package.module:Class".
    subject: Raw  # The host is made from this.
    limits: Limits
    limits_table: str
    sandbox: bool
    debug: bool
    units: tuple[str, ...] = ()  # These are the modules under test.
    imported: tuple[str, ...] = ()  # These units are imported before the tests are.
    called: tuple[str, ...] = ()  # These have names that a solution owes.
    places: dict[str, str] = field(default_factory=dict)  # The tests may look for a unit's file at each of these paths.
    aliases: dict[str, str] = field(default_factory=dict)
    libraries: tuple[str, ...] = ()  # The reference imports these.
    supplied: tuple[str, ...] = ()  # Candidates supply these modules, aliases included.
    provided: tuple[str, ...] = ()  # These are the top-level names of `supplied`.
    reference_files: dict[str, str] = field(default_factory=dict)  # It maps each reference's real path to its module.
    readable: tuple[str, ...] = ()  # A child may read these besides the suite's own files.
    home: str = ""  # The working folder stands for this folder.
    working_files: tuple[str, ...] = ()
    found_files: tuple[str, ...] = ()  # These keep their place below `home`.
    beside_units: dict[str, tuple[str, ...]] = field(default_factory=dict)
    guarded: tuple[str, ...] = ()  # If there are any, each candidate runs as a user who can read only its part of them.
    clearance: int = 0
    package_folders: tuple[str, ...] = ()  # Imports search these after our own folders.
    hidden_file: str = ""  # It lists the paths that no child may read.


class _Access(Struct, frozen=True, kw_only=True):
    readable: tuple[str, ...] = ()  # This child may read these too.
    shared: str = ""  # It keeps its temporary files in this scratch folder of another child's.


class CandidateJob(_Access, frozen=True, tag=True):
    """The child confines itself and installs these sources before it does such a job."""

    sources: tuple[Source, ...]
    seed: int


# Every child can write these events and StepResult. Each host adds its own.


class Ready(Struct, tag=True):
    """The child is set up. Whatever goes wrong before this is the harness's fault."""


class Begin(Struct, tag=True):
    step: str


class Refused(Struct, tag=True):
    """The exercise or an argument is at fault, and the command must stop."""

    message: str
    is_usage: bool = False


class Logged(Struct, tag=True):
    """This text is for the debug log."""

    text: str

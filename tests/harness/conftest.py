import shutil

import pytest
from support import ROOT

import mutagrade

collect_ignore = ["release_1"]  # stored files, among them an exercise with tests of its own


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MUTAGRADE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("OL_COURSE_ROOT", raising=False)
        patch.delenv("MUTAGRADE_DEBUG", raising=False)
        for name in ("CI", "GITHUB_ACTIONS", "GITLAB_CI"):  # Hypothesis would stop drawing at random.
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def exercise(tmp_path):
    """A fresh copy of what `new` writes, with a written probe in place of its inputs."""
    root = mutagrade.new(tmp_path / "runs").project.root
    (root / "strategies/inputs.py").unlink()
    shutil.copy(ROOT / "examples/runs_probe.py", root / "strategies/probe.py")
    return root


@pytest.fixture
def plain_exercise(exercise):
    """The same with no Hypothesis test and half a second per test, so that hangs cost little."""
    tests = exercise / "tests/contract/test_runs.py"
    kept = tests.read_text().partition("@given")[0].split("\n")
    tests.write_text("\n".join(line for line in kept if "hypothesis" not in line and "strategies" not in line))
    (exercise / "tests/conftest.py").unlink()
    with (exercise / "pyproject.toml").open("a") as settings:
        settings.write("\n[tool.mutagrade.limits]\ncpu_seconds = 0.5\nmemory_mb = 128\n")
    return exercise


@pytest.fixture
def course(tmp_path):
    return shutil.copytree(ROOT / "examples/course", tmp_path / "repo/course")


@pytest.fixture
def scratch(tmp_path):
    """For TMPDIR."""
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def no_plugins(monkeypatch):
    """Each pytest that a run starts would spend longer on loading our plugins than on a small suite."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

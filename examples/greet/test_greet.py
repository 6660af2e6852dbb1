import subprocess
import sys


def test_a_name_is_greeted():
    done = subprocess.run([sys.executable, "greet.py"], input="Kim\n", capture_output=True, text=True, check=True)
    assert "Hello, Kim" in done.stdout

"""Which step a watch blames for a broken limit."""

import os
import threading
from types import SimpleNamespace

from mutagrade.process.meter import Quota, Watch
from mutagrade.timeouts import Budget

AMPLE = Budget(60, 60)


def test_a_step_that_begins_and_fills_its_folder_during_one_look_is_the_one_blamed(tmp_path):
    events, ended = tmp_path / "events", threading.Event()
    events.write_bytes(b"first ")

    class Overtaken(Watch):
        steps = b""

        def read(self, file):
            new = b"" if self.stop else file.read()
            self.steps += new
            return bool(new)

        def budget(self):
            """Acts as the child, between the reading of events and the measuring."""
            events.write_bytes(b"first second")
            (tmp_path / "large").write_bytes(os.urandom(2 << 20))
            return AMPLE

        def look(self, child):
            ended.set()

    watch = Overtaken(Quota(100_000, 1, "limits", tmp_path), AMPLE)
    watch.is_ready = True
    watch.follow(SimpleNamespace(pid=os.getpid(), ended=ended, kill=ended.set), events)
    assert (watch.stop.message, watch.steps) == ("wrote more than 1 MB of files", b"first second")

"""Upstander's processes, as its users start them: a command, and a replica."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import psutil

from deploy import local_kafka
from tests.support.servers import wait_for

UPSTANDER = ("-m", "upstander")


def upstander(*arguments, stdin=None, env=None, status=0):
    """Runs a command to its end, and checks its exit status."""
    done = subprocess.run(
        [sys.executable, *UPSTANDER, *map(str, arguments)],
        input=stdin or "",
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class Replica:
    def __init__(self, command, env, log_path):
        self.port = local_kafka.free_port()
        self._log_path = log_path
        env = os.environ | env | {"UPSTANDER_HTTP_PORT": str(self.port)}
        with log_path.open("wb") as log:
            self.process = psutil.Popen(command, env=env, stdout=log, stderr=log)

    @property
    def log(self):
        return self._log_path.read_text()

    def wait_for_log(self, text, times=1):
        def is_there():
            exited = self.process.poll() is not None
            if self.log.count(text) >= times:
                return True
            assert not exited, self.log
            return False

        wait_for(is_there, f"{text!r} in the log")
        return self

    def joined(self):
        return self.wait_for_log('"assigned"')

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        return self.process.wait(timeout=40)

    def get(self, path):
        """The status and the body."""
        try:
            with urllib.request.urlopen(
                f"http://127.0.0.1:{self.port}{path}", timeout=10
            ) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, series):
        [line] = [
            each for each in self.get("/metrics")[1].splitlines() if each.startswith(f"{series} ")
        ]
        return float(line.split()[-1])

    def resident_mb(self):
        return self.process.memory_info().rss / 1e6

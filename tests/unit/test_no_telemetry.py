"""No library reports on its use, whichever way Upstander is started."""

import os
import subprocess
import sys

import pytest

ENTRY_POINTS = {
    "command": ["-m", "upstander", "score", "--text", "hello"],
    "library": ["-c", "import upstander.model.session"],
    "export": ["-c", "import upstander_export, onnxruntime"],
    "training": ["-c", "import upstander_training, onnxruntime"],
}


def run_in_empty_home(home, arguments):
    """ONNX Runtime keeps quiet where it sees a CI variable, so it is given none."""
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment["HOME"] = str(home)
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


@pytest.mark.parametrize("arguments", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
def test_onnx_runtime_writes_no_device_id(tmp_path, arguments):
    run_in_empty_home(tmp_path, arguments)
    assert list(tmp_path.iterdir()) == []


def test_hugging_faces_client_sends_no_telemetry(tmp_path):
    code = "import upstander_training, huggingface_hub.constants as c"
    shown = run_in_empty_home(tmp_path, ["-c", f"{code}; print(c.HF_HUB_DISABLE_TELEMETRY)"])
    assert shown == "True\n"

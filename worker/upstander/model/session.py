"""An ONNX Runtime session that is on the device it says it is on."""

import contextlib
import ctypes
import sys
from typing import Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from upstander.errors import ModelError

_CUDA = "CUDAExecutionProvider"
_CUDA_OPTIONS = {
    "use_tf32": "0",  # TF32 rounds enough to move scores away from the CPU's.
    "cudnn_conv_algo_search": "HEURISTIC",  # The default benchmarks every new input shape.
}
_FATAL_ONLY = 4


class Session:
    """Raises ModelError rather than fall back to another device, as ONNX Runtime would."""

    def __init__(self, network: bytes, device: Literal["cpu", "cuda"], threads: int) -> None:
        if device == "cuda":
            _load_cuda()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = _FATAL_ONLY
        options.enable_mem_pattern = False  # It would keep a plan for every shape it has seen.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        provider = (_CUDA, _CUDA_OPTIONS) if device == "cuda" else "CPUExecutionProvider"
        try:
            self._session = onnxruntime.InferenceSession(
                network, options, providers=[provider], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"ONNX Runtime cannot load the network: {error}") from error
        if device == "cuda" and _CUDA not in self._session.get_providers():
            raise ModelError(
                "ONNX Runtime could not load CUDA 13 and cuDNN 9; the 'gpu' extra installs them"
            )

    def run(self, ids: NDArray[np.int32]) -> NDArray[np.float32]:
        """One row of label probabilities for each row of ids."""
        try:
            probabilities: NDArray[np.float32] = self._session.run(None, {"ids": ids})[0]
        except Exception as error:
            raise ModelError(f"inference failed: {error}") from error
        if not np.isfinite(probabilities).all():
            raise ModelError("inference gave a score that is not a number")
        return probabilities


def _load_cuda() -> None:
    if _CUDA not in onnxruntime.get_available_providers():
        raise ModelError("this build of ONNX Runtime has no CUDA provider; install onnxruntime-gpu")
    try:
        status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError as error:
        raise ModelError("no NVIDIA driver was found (libcuda.so.1 is missing)") from error
    if status:
        raise ModelError(f"the NVIDIA driver found no usable GPU (CUDA error {status})")
    with contextlib.redirect_stdout(sys.stderr):  # It prints, and stdout is for results.
        onnxruntime.preload_dlls()

"""An ONNX Runtime session that raises ModelError for every failure."""

from typing import Any

import numpy as np
import onnxruntime

from upstander.errors import ModelError
from upstander.model import batching
from upstander.model.prediction import Outputs

INPUT = "ids"

_FATAL_ONLY = 4


class Session:
    limits = batching.CPU

    def __init__(
        self, network: bytes, threads: int, provider: Any = "CPUExecutionProvider"
    ) -> None:
        # A program that imported ONNX Runtime before Upstander has its telemetry on.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads  # Its default ignores a container's limit.
        options.log_severity_level = _FATAL_ONLY
        options.enable_mem_pattern = False  # It would keep a plan for every shape it has seen.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                network, options, providers=[provider], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(
                f"ONNX Runtime cannot load the network: {self._explain(error)}"
            ) from error
        available = {output.name for output in self._session.get_outputs()}
        self._outputs = [name for name in Outputs._fields if name in available]

    def run(self, ids: batching.Ids) -> Outputs:
        try:
            outputs = Outputs(*self._infer(ids))
        except Exception as error:
            raise ModelError(f"inference failed: {self._explain(error)}") from error
        if not np.isfinite(outputs.probabilities).all():
            raise ModelError("inference gave a score that is not a number")
        return outputs

    def _explain(self, error: Exception) -> str:
        return str(error)

    def _infer(self, ids: batching.Ids) -> list[batching.Floats]:
        outputs: list[batching.Floats] = self._session.run(self._outputs, {INPUT: ids})
        return outputs

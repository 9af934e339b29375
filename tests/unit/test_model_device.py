"""The choice of provider, on a machine whose driver and ONNX Runtime are made to order."""

from types import SimpleNamespace

import onnxruntime
import pytest

from upstander.errors import ModelError
from upstander.model import session
from upstander.model.bundle import SHIPPED, Bundle
from upstander.model.classifier import Classifier

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
BUNDLE = Bundle.read(SHIPPED)
FAULTS = {
    "no_provider": "has no CUDA provider",
    "no_driver": "no NVIDIA driver",
    "no_gpu": "no usable GPU",
    "silent_fallback": "could not load CUDA",
    "wrong_scores": "reference texts score up to",
    "not_a_number": "not a number",
}


@pytest.fixture
def machine(monkeypatch):
    def with_fault(fault):
        class Runtime(onnxruntime.InferenceSession):
            def __init__(self, network, options, providers, **rest):
                super().__init__(network, options, providers=[CPU], **rest)
                self.on_gpu = providers != [CPU] and fault != "silent_fallback"

            def get_providers(self):
                return [CUDA, CPU] if self.on_gpu else [CPU]

            def run(self, *arguments):
                error = {"wrong_scores": 0.01, "not_a_number": float("nan")}.get(fault, 0)
                return [super().run(*arguments)[0] + (error if self.on_gpu else 0)]

        def load_driver(name):
            if fault == "no_driver":
                raise OSError(name)
            return SimpleNamespace(cuInit=lambda flags: 100 if fault == "no_gpu" else 0)

        runtime = SimpleNamespace(
            InferenceSession=Runtime,
            SessionOptions=onnxruntime.SessionOptions,
            get_available_providers=lambda: [CPU] if fault == "no_provider" else [CUDA, CPU],
            preload_dlls=lambda: None,
        )
        monkeypatch.setattr(session, "onnxruntime", runtime)
        monkeypatch.setattr(session, "ctypes", SimpleNamespace(CDLL=load_driver))

    return with_fault


@pytest.mark.parametrize("fault", FAULTS)
def test_auto_falls_back_and_says_why(machine, fault):
    machine(fault)
    classifier = Classifier(BUNDLE, "auto")
    assert classifier.device == "cpu"
    assert FAULTS[fault] in classifier.why_not_cuda


@pytest.mark.parametrize("fault", FAULTS)
def test_cuda_fails_with_the_cause(machine, fault):
    machine(fault)
    with pytest.raises(ModelError, match=f"cannot use --device cuda: .*{FAULTS[fault]}"):
        Classifier(BUNDLE, "cuda")


@pytest.mark.parametrize(("asked", "used"), [("auto", "cuda"), ("cuda", "cuda"), ("cpu", "cpu")])
def test_a_working_gpu_is_used_unless_the_cpu_is_asked_for(machine, asked, used):
    machine(None)
    classifier = Classifier(BUNDLE, asked)
    assert (classifier.device, classifier.why_not_cuda) == (used, None)

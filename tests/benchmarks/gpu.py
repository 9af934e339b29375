"""Bundles on the GPU against the CPU, and against Detoxify's own call. It needs no broker.

For the last, install torch and transformers in a second environment, and name its Python.
"""

import json
import subprocess
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import posts_per_s
from tests.benchmarks.traffic import read_traffic, traffic_parser
from upstander.errors import ModelError
from upstander.model.bundle import SHIPPED, Bundle
from upstander.model.classifier import Classifier

_COMPARED_TEXTS = 200
_DETOXIFY = """
import json, sys, torch
from tests.benchmarks.contenders.detoxify_peer import load_detoxify
from tests.benchmarks.timing import posts_per_s
device, texts = "cuda" if torch.cuda.is_available() else "cpu", json.load(sys.stdin)
rates = [posts_per_s(load_detoxify(device, size), texts) for size in (16, 64, 256)]
print(f"Detoxify in PyTorch on {device}, at its best batch size: {max(rates):,.0f} posts a second")
"""


def measure(bundle, texts):
    """Posts a second on each device, and the largest gap between their scores."""
    on_cpu = Classifier(bundle, "cpu")
    cpu_rate = f"{posts_per_s(on_cpu.predict, texts):,.0f}"
    try:
        on_gpu = Classifier(bundle, "cuda")
    except ModelError as error:
        return cpu_rate, str(error), ""
    cpu, gpu = (each.predict(texts[:_COMPARED_TEXTS]).probabilities for each in (on_cpu, on_gpu))
    return cpu_rate, f"{posts_per_s(on_gpu.predict, texts):,.0f}", f"{np.abs(cpu - gpu).max():.4f}"


def main():
    parser = traffic_parser(__doc__)
    parser.add_argument("--bundle", type=Path, action="append", default=[SHIPPED])
    parser.add_argument("--detoxify-python", help="a Python that has torch and transformers")
    asked = parser.parse_args()
    texts = read_traffic(asked).sample(20_000)
    print(
        "| Bundle | Posts a second, one CPU thread | On the GPU | Largest gap |\n|" + " --- |" * 4
    )
    for bundle in map(Bundle.read, asked.bundle):
        print(f"| {bundle.identity()} |", " | ".join(measure(bundle, texts)), "|", flush=True)
    if asked.detoxify_python:
        command = [asked.detoxify_python, "-c", _DETOXIFY]
        subprocess.run(command, input=json.dumps(texts), text=True, check=True)


if __name__ == "__main__":
    main()

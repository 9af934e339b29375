"""Upstander flags bullying in a Kafka stream of posts."""

import os

# ONNX Runtime and Hugging Face's client report on their use unless these variables are set before
# they are imported. Every part of Upstander imports this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

"""Lets `transformers.pipeline` run the ONNX graph beside this file. It needs no Headstart."""

import ctypes
import os
import weakref
from typing import Any

import torch
from transformers import PretrainedConfig, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import cached_file

_HUB_OPTIONS = ("cache_dir", "local_files_only", "revision", "subfolder", "token")


class HeadstartConfig(PretrainedConfig):  # type: ignore[misc]
    model_type = "headstart"


class HeadstartModel(PreTrainedModel):  # type: ignore[misc]
    config_class = HeadstartConfig

    def __init__(self, config: HeadstartConfig, graph: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to Microsoft
        import onnxruntime

        super().__init__(config)
        self.session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        if hasattr(os, "register_at_fork"):
            # A child that freed the session would wait for ever for its parent's threads.
            session, keep = weakref.ref(self.session), ctypes.pythonapi.Py_IncRef
            os.register_at_fork(after_in_child=lambda: keep(ctypes.py_object(session())))
        # transformers tells a model's device and precision from its first parameter.
        self.placeholder = torch.nn.Parameter(torch.zeros(1), requires_grad=False)

    @classmethod
    def from_pretrained(cls, name: str, *_: Any, config: Any = None, **given: Any) -> Any:
        options = {key: given[key] for key in _HUB_OPTIONS if key in given}
        config = config or HeadstartConfig.from_pretrained(name, **options)
        return cls(config, cached_file(name, "model.onnx", **options)).eval()

    def forward(self, input_ids: torch.Tensor, **others: Any) -> Any:
        if input_ids.shape[1] > self.config.max_position_embeddings:
            raise ValueError("This text is longer than the model takes. Pass truncation=True.")
        given = {"input_ids": input_ids, **others}
        inputs = {node.name: given[node.name].cpu().numpy() for node in self.session.get_inputs()}
        (logits,) = self.session.run([self.config.graph_output], inputs)
        return SequenceClassifierOutput(logits=torch.from_numpy(logits))

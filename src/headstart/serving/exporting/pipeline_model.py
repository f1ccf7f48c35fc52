"""Lets `transformers.pipeline` run the ONNX graphs beside this file. It needs no Headstart."""

import ctypes
import os
import weakref
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import PretrainedConfig, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import cached_file

_HUB_OPTIONS = ("cache_dir", "local_files_only", "revision", "subfolder", "token")


def _keep(session: Any) -> None:
    """A forked child that freed the session would wait for ever for its parent's threads."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(session()))


class HeadstartConfig(PretrainedConfig):  # type: ignore[misc]
    model_type = "headstart"


class HeadstartModel(PreTrainedModel):  # type: ignore[misc]
    config_class = HeadstartConfig

    def __init__(self, config: HeadstartConfig, files: list[tuple[str, str]]) -> None:
        """`files` has each graph with its tokenizer."""
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to Microsoft
        import onnxruntime

        super().__init__(config)
        self.parts = []
        for graph, tokenizer in files:
            session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
            self.parts.append((session, Tokenizer.from_file(tokenizer)))
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=partial(_keep, weakref.ref(session)))
        self.session = self.parts[0][0]
        # transformers tells a model's device and precision from its first parameter.
        self.placeholder = torch.nn.Parameter(torch.zeros(1), requires_grad=False)

    @classmethod
    def from_pretrained(cls, name: str, *_: Any, config: Any = None, **given: Any) -> Any:
        options = {key: given[key] for key in _HUB_OPTIONS if key in given}
        config = config or HeadstartConfig.from_pretrained(name, **options)

        def found(folder: str, file: str) -> Any:
            return cached_file(name, str(PurePosixPath(folder, file)), **options)

        files = [(found(at, "model.onnx"), found(at, "tokenizer.json")) for at in config.graphs]
        return cls(config, files).eval()

    def forward(self, input_ids: torch.Tensor, **others: Any) -> Any:
        if input_ids.shape[1] > self.config.max_position_embeddings:
            raise ValueError("This text is longer than the model takes. Pass truncation=True.")
        given = {"input_ids": input_ids, **others}
        inputs = {node.name: given[node.name].cpu().numpy() for node in self.session.get_inputs()}
        (logits,) = self.session.run([self.config.graph_output], inputs)
        return SequenceClassifierOutput(logits=torch.from_numpy(logits))

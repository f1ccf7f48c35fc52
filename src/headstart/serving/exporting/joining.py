"""Scoring rows with several graphs. An export of them holds the source of this function."""

import inspect
from typing import Any


def source() -> str:
    imports = "from typing import Any\n\nimport numpy as np\n"
    return f"{imports}\n\n{inspect.getsource(joined_logits)}"


def joined_logits(texts: Any, parts: Any) -> Any:
    """Add up the graphs' logits. `parts` has each one's session and tokenizer."""
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    logits = 0
    for session, tokenizer in parts:
        batch, names = tokenizer.encode_batch(texts), (node.name for node in session.get_inputs())
        inputs = {name: [getattr(row, fields[name]) for row in batch] for name in names}
        logits += session.run(["logits"], inputs)[0]
    return logits

"""Tiny fine-tuned models, whose tokenizer cuts text otherwise than the tiny encoder's."""

import toy

NLI = ("contradiction", "entailment", "neutral")
TAGS = ("O", "B-FOOD", "I-FOOD", "B-PER", "I-PER")
_HEADS = {
    "nli": ("SequenceClassification", NLI),
    "sentiment": ("SequenceClassification", ("NEGATIVE", "POSITIVE")),
    "similarity": ("SequenceClassification", ("LABEL_0",)),
    "tagger": ("TokenClassification", TAGS),
    "reader": ("QuestionAnswering", ("LABEL_0", "LABEL_1")),
}
_VERSION_3 = {
    "relative_attention": True,
    "position_buckets": 16,
    "max_relative_positions": -1,
    "share_att_key": True,
    "pos_att_type": ["p2c", "c2p"],
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "pooler_hidden_size": 32,
}


def build(folder, head, family="deberta-v2"):
    import torch
    import transformers

    words = [*toy.WORDS[::-1], "example", "pos", "neg", "food", "sport", "##s", "."]
    vocabulary = {
        t: i for i, t in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *words])
    }
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    task, labels = _HEADS[head]
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 64
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(vocabulary),
        max_position_embeddings=82,
        pad_token_id=1,
        initializer_range=0.2,
        id2label=dict(enumerate(labels)),
        label2id={label: number for number, label in enumerate(labels)},
        **sizes,
        **(_VERSION_3 if family == "deberta-v2" else {}),
    )
    torch.manual_seed(1)
    getattr(transformers, f"AutoModelFor{task}").from_config(config).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    return folder


def own_outputs(folder, *sides):
    """What transformers gives for one row."""
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder)
    model = getattr(transformers, config.architectures[0]).from_pretrained(folder)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(*sides, return_tensors="pt")
    if getattr(config, "type_vocab_size", 0) < 2:
        del inputs["token_type_ids"]
    with torch.no_grad():
        return model(**inputs), inputs

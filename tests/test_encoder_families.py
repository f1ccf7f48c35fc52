"""The contract of --model: every common architecture ranks, trains, saves, loads and exports."""

import families
import numpy as np
import pytest
import saved_models
import sentencepiece
import toy
from transformers import AutoModel, AutoTokenizer

import headstart
from headstart.data.kinds import Classification
from headstart.models.encoding.sentence_config import POOLINGS
from headstart.models.presets import with_tuning
from headstart.models.recipe import FROZEN, Recipe
from headstart.profiles.embedding import embed
from headstart.runtime.jobs import ApplyJob, target_job
from headstart.runtime.running import run_job

POOL, TARGET, TEST = {"foods": toy.reviews(12, toy.FOODS)}, toy.reviews(10), toy.reviews(6, seed=1)


def paired(rows):
    return [
        {**row, "text_pair": other["text"]} for row, other in zip(rows, rows[::-1], strict=True)
    ]


@pytest.fixture(scope="module", params=families.FAMILIES)
def model(request, tmp_path_factory):
    return families.build(tmp_path_factory.mktemp(request.param), request.param)


def test_a_batch_gives_what_transformers_gives_for_each_row_alone(model):
    encoder, rows = toy.load_encoder(model), paired([*TEST, {"text": "film " * 300}])
    tokenizer, theirs = AutoTokenizer.from_pretrained(model), AutoModel.from_pretrained(model)
    cut = {"truncation": True, "max_length": encoder.max_length, "return_tensors": "pt"}
    inputs = (tokenizer(row["text"], row["text_pair"], **cut) for row in rows)
    expected = [theirs(**each).last_hidden_state[0].mean(0).detach().numpy() for each in inputs]
    found = next(embed(encoder, [toy.examples(rows)], 2, words=True))["textemb"]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.slow
def test_rank_search_load_and_export(model, tmp_path):
    options = {"model": model, "workers": 1, "quiet": True, "precision": "float32"}
    assert np.isfinite(headstart.rank(TARGET, POOL, **options).ranking[0].score)
    found = headstart.search(TARGET, POOL, out=tmp_path / "single", effort="low", **options)
    assert any("foods" in trial.name for trial in found.trials)
    assert not [warning for warning in found.warnings if "fail" in warning]
    test, run = paired(TEST), tmp_path / "pairs"
    found = headstart.search(paired(TARGET), "none", test=test, out=run, **options)
    assert (run / "model" / "tuned" / "adapter.safetensors").exists()
    again = headstart.predict(run, test, quiet=True)
    assert again.score == pytest.approx(found.test_score)
    headstart.export(run, out=tmp_path / "onnx", workers=1, quiet=True)
    exported = headstart.predict(tmp_path / "onnx", test, workers=1, quiet=True)
    for one, other in zip(exported.predictions, again.predictions, strict=True):
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-3)


@pytest.mark.parametrize("pooling", sorted(set(POOLINGS) - {"mean"}))
def test_every_pooling_exports(encoder, pooling, tmp_path):
    made = saved_models.make(tmp_path / "model", encoder, pooling=pooling)
    headstart.export(made.folder, out=tmp_path / "onnx", workers=1, quiet=True)
    found = headstart.predict(tmp_path / "onnx", TEST, workers=1, quiet=True).predictions
    for one, other in zip(found, made.expected([row["text"] for row in TEST]), strict=True):
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-4)


@pytest.mark.parametrize(("family", "cause"), [("xlnet", "copies"), ("albert", "shares")])
def test_taskemb_is_refused_where_it_would_be_wrong(family, cause, tmp_path):
    encoder, rows = toy.load_encoder(families.build(tmp_path, family)), toy.examples(TARGET)
    recipe, kind = with_tuning(Recipe(), FROZEN), Classification(("neg", "pos"))
    job = ApplyJob(target_job(encoder.spec, recipe, rows, kind, 0), rows, "fisher")
    with pytest.raises(headstart.HeadstartError, match=cause):
        run_job(encoder, job)


def test_a_tokenizer_in_the_files_of_an_older_library(hub, tmp_path):
    """From the Hub: SentencePiece as DeBERTa-v3 keeps it, and fastBPE as BERTweet does."""
    pieces, merges = (families.build(tmp_path / f, f) for f in ("deberta-v2", "roberta"))
    for path in tmp_path.glob("*/tokenizer*"):
        path.unlink()
    with (pieces / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(families.TEXTS), model_writer=file, vocab_size=40, minloglevel=2
        )
    (merges / "tokenizer_config.json").write_text('{"tokenizer_class": "BertweetTokenizer"}')
    (merges / "bpe.codes").write_text("s o</w> 1\n")
    (merges / "vocab.txt").write_text("so 1\n")
    for folder in (pieces, merges):
        hub.add_folder(name := f"acme/{folder.name}", folder)
        encoder = toy.load_encoder(name)
        ids = encoder.tokenize(toy.examples([{"text": "so"}])).ids
        assert encoder.tokenizer.decode(ids[1:-1]).strip() == "so"
        assert headstart.rank(TARGET, POOL, model=name, workers=1, quiet=True).ranking

import gzip
import io
import random
from collections import Counter
from pathlib import Path

import datasets
import pytest
import toy
from hub import TOKEN, json_lines, parquet
from huggingface_hub import constants

from headstart import Data, HeadstartError
from headstart.data.dataset import as_data
from headstart.data.hub.portion import TO_ANSWER
from headstart.data.loading import load_table, load_task
from headstart.pools.raw_pool import list_pool

SET = "hf://datasets/ada/set"
pytestmark = pytest.mark.usefixtures("by_range")
NAMES = ["world", "sport", "money", "science"]


def read(address=SET, **options):
    return load_task(as_data(Data(address, **options)))


def numbered(count, start=0):
    return [{"text": f"this is row {start + n}", "label": n % 2} for n in range(count)]


@pytest.fixture(scope="module")
def news():
    """Sorted by class, in shares of 4:3:2:1, with texts that do not compress."""
    rng = random.Random(0)
    labels = [label for label in range(4) for _ in range(4000 * (4 - label))]
    return [{"text": f"{n} {rng.randbytes(80).hex()}", "label": y} for n, y in enumerate(labels)]


def check_sample(task, news, size):
    found = [news[int(text.split()[0])] for text in task.rows.texts]
    assert [(row["text"], NAMES[row["label"]]) for row in found] == list(
        zip(task.rows.texts, task.rows.labels, strict=True)
    )
    assert len(set(task.rows.texts)) == size
    shares = {name: count / size for name, count in Counter(task.rows.labels).items()}
    assert shares == pytest.approx(dict(zip(NAMES, (0.4, 0.3, 0.2, 0.1), strict=True)), abs=0.02)
    assert size + task.rows_unread == pytest.approx(len(news), rel=0.02)


def card_with(names, **more):
    label = {
        "name": "label",
        "dtype": {"class_label": {"names": {str(n): c for n, c in enumerate(names)}}},
    }
    return {"dataset_info": {"features": [{"name": "text", "dtype": "string"}, label]}, **more}


@pytest.mark.parametrize(
    ("layout", "share"), [("row groups", 0.17), ("one group", 0.15), ("lines", 0.04)]
)
def test_a_sample_keeps_the_classes_and_downloads_a_small_part_once(
    layout, share, hub, news, monkeypatch
):
    monkeypatch.setattr("headstart.data.hub.reading._SMALL_BYTES", 0)
    if layout == "lines":
        files = {"train.jsonl": json_lines(news)}
    elif layout == "one group":
        shuffled = random.Random(0).sample(news, len(news))
        files = {"train.parquet": parquet(shuffled, data_page_size=1 << 16, use_dictionary=False)}
    else:
        files = {
            f"data/train-0000{n}-of-00002.parquet": parquet(rows, row_group_size=500)
            for n, rows in enumerate((news[:20_000], news[20_000:]))
        }
    hub.add("ada/set", files, card=card_with(NAMES))
    task = read(max_rows=500)
    check_sample(task, news, 500)
    first = hub.served
    assert 0 < first < share * sum(map(len, files.values()))
    assert read(max_rows=500) == task
    assert hub.served == first


def test_by_default_5000_rows_are_read_and_0_reads_all(hub, news):
    hub.add("ada/set", {"train.parquet": parquet(news[::5], NAMES, row_group_size=500)})
    assert "Read 5,000 of 8,000 train rows" in read().notes[0]
    assert list(read(f"{SET}?max_rows=0").rows.texts) == [row["text"] for row in news[::5]]


def test_media_and_other_splits_are_not_downloaded(hub):
    rng = random.Random(0)
    rows = [
        {"image": {"bytes": rng.randbytes(999)}, "vector": [rng.random() for _ in range(99)], **row}
        for row in numbered(200)
    ]
    content = parquet(rows)
    hub.add("ada/set", {"train.parquet": content, "test.parquet": parquet(rows[::-1])})
    assert Counter(read(split="train").splits) == {"train": 200}
    assert hub.served < 0.25 * len(content)  # pyarrow looks for a footer in the last 64 kB
    assert load_table(Data(SET), TO_ANSWER)[0].columns["vector"][-1] == rows[0]["vector"]


@pytest.mark.parametrize("write", [json_lines, parquet])
def test_many_small_files_still_fill_the_sample(write, hub):
    suffix = "parquet" if write is parquet else "jsonl"
    hub.add("ada/set", {f"train/{n}.{suffix}": write(numbered(2, 2 * n)) for n in range(36)})
    assert len(read(max_rows=70).rows) == 70


def test_a_mirror_that_ignores_ranges_sends_each_file_once(hub, news):
    content = parquet(news, NAMES, row_group_size=500)
    hub.add("ada/set", {"train.parquet": content})
    hub.honours_ranges = False
    check_sample(read(max_rows=200), news, 200)
    assert hub.served == len(content)


def test_class_numbers_become_the_names_that_the_datasets_library_gives(hub):
    features = {
        "tokens": datasets.List(datasets.Value("string")),
        "ner_tags": datasets.List(datasets.ClassLabel(names=["O", "B-PER", "I-PER"])),
    }
    rows = [{"tokens": ["Ada", "King", "wrote"], "ner_tags": [1, 2, 0]}] * 3
    datasets.Dataset.from_list(rows, datasets.Features(features)).to_parquet(file := io.BytesIO())
    hub.add("ada/set", {"data/train-00000-of-00001.parquet": file.getvalue()})
    task = read()
    assert (task.kind, task.rows.labels[0]) == ("tagging", ("B-PER", "I-PER", "O"))


@pytest.mark.parametrize(
    ("file", "content", "card", "labels"),
    [
        ("a.csv", "text,label\nhi,1\nho,0\nha,-1", card_with(["no", "yes"]), ("yes", "no", None)),
        ("a.csv", "text,label\nhi,1\nho,2", card_with(["1", "2", "3"]), ("1", "2")),
        ("a.csv", "text,label,label_text\nhi,1,yes\nho,0,no", None, ("yes", "no")),
        (
            "a.jsonl.gz",
            gzip.compress(json_lines(numbered(2)), mtime=0),
            card_with("xy"),
            ("x", "y"),
        ),
    ],
)
def test_text_files_get_their_class_names(file, content, card, labels, hub):
    hub.add("ada/set", {file: content, "README.md": "# A set"}, card=card)
    assert read().rows.labels == labels


def test_questions_keep_their_nested_answers(hub):
    rows = [{"title": "a title", **row} for row in toy.questions(12)]
    hub.add("ada/set", {"train.parquet": parquet(rows)})
    assert read().rows == toy.examples(rows)


@pytest.fixture
def glue(hub):
    sizes = {"sst/train": 8, "sst/validation": 6, "sst/extra": 4, "cola/train": 10}
    files = {f"{name}-0.parquet": parquet(numbered(n, 10 * n)) for name, n in sizes.items()}
    configs = [
        {
            "config_name": config,
            "data_files": [
                {"split": name.partition("/")[2], "path": f"{name}-*"}
                for name in sizes
                if name.startswith(config)
            ],
        }
        for config in ("sst", "cola")
    ]
    return hub.add("ada/set", files, card={"configs": configs})


@pytest.mark.parametrize(
    ("address", "options", "name", "splits"),
    [
        (f"{SET}/sst", {}, "set/sst", {"train": 8, "validation": 6}),
        (SET, {"config": "cola"}, "set/cola", {"train": 10}),
        (f"{SET}?config=sst&split=dev", {}, "set/sst/dev", {"validation": 6}),
        (Path(f"{SET}/sst?split=train"), {"split": "extra"}, "set/sst/extra", {"train": 4}),
        ("hf://ada/set/cola/train-0.parquet", {}, "set/train-0", {"train": 10}),
    ],
)
def test_a_config_and_a_split_are_chosen(address, options, name, splits, glue):
    task = read(address, **options)
    assert (task.name, Counter(task.splits)) == (name, splits)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        (SET, f"several configs: sst, cola. Name one, as in {SET}/sst"),
        (f"{SET}/ssd", "Unknown config 'ssd'.*Did you mean 'sst'"),
        (f"{SET}/sst?split=test", "Unknown split 'test'.*train, validation, extra"),
        (f"{SET}/sst?label=labl", "Unknown column 'labl'.*Did you mean 'label'"),
        (f"{SET}/sst?splt=train", "Unknown option 'splt'.*Did you mean 'split'"),
        (f"{SET}/sst?train", "'train' in .* has no value"),
        (f"{SET}/sst?max_rows=all", "takes a whole number"),
        (f"{SET}@v2/sst", "no such branch"),
        ("hf://datasets/imdb", "Write hf://datasets/OWNER/NAME"),
        ("hf://datasets/ada/absent", "does not exist, or it is private"),
    ],
)
def test_a_wrong_address_gets_its_remedy(address, message, glue):
    with pytest.raises(HeadstartError, match=message):
        read(address)


def test_a_local_file_refuses_the_hubs_options(target):
    with pytest.raises(HeadstartError, match="split is for hf:// datasets"):
        read(target, split="test")


def test_a_gated_dataset_needs_a_token(hub, monkeypatch):
    hub.add("ada/set", {"train.parquet": parquet(numbered(4))}, gated=True)
    with pytest.raises(HeadstartError, match=f"{SET}: it is gated.*hf auth login"):
        read()
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert len(read().rows) == 4


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.parquet": b"not a table"}, "not a readable Parquet file"),
        ({"set.py": "raise SystemExit"}, "built by a script, which Headstart never runs"),
        ({"train.xyz": b"PK"}, "no file in a format that Headstart reads"),
        (
            {"train.parquet": parquet([{"image": random.Random(0).randbytes(999)}])},
            "no column of text",
        ),
    ],
)
def test_a_repository_that_cannot_be_read_says_why(files, message, hub):
    hub.add("ada/set", files)
    with pytest.raises(HeadstartError, match=message):
        read()


@pytest.mark.parametrize("files", [{"set.py": "raise SystemExit"}, {"train.csv": "x" * 5_000_000}])
def test_the_hubs_parquet_copy_stands_in_for_a_script_or_a_large_text_file(files, hub):
    hub.add("ada/set", files)
    copy = parquet(numbered(4), ["x", "y"])
    hub.add(
        "ada/set", {"default/partial-train/0000.parquet": copy}, revision="refs/convert/parquet"
    )
    task = read()
    assert (task.rows.labels, hub.served) == (("x", "y", "x", "y"), len(copy))
    assert "only the first rows" in task.notes[-1]


def test_without_the_hub_only_what_was_read_before_can_be_read(hub, monkeypatch):
    hub.add("ada/set", {"train.parquet": parquet(numbered(4))})
    before = read()
    hub.stop()
    assert read().rows == before.rows
    assert "last seen" in read().notes[-1]
    with pytest.raises(HeadstartError, match=f"{hub.endpoint} cannot be reached"):
        read("hf://datasets/ada/other")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert read().rows == before.rows


def test_a_revision_pins_the_rows(hub):
    first = hub.add("ada/set", {"train.parquet": parquet(numbered(4))})
    assert len(read().rows) == 4
    hub.add("ada/set", {"train.parquet": parquet(numbered(6))})
    assert (len(read().rows), len(read(f"{SET}@{first}").rows)) == (6, 4)


def test_a_pool_lists_each_dataset_once_without_asking_the_hub(hub, tmp_path):
    toml = tmp_path / "pool.toml"
    toml.write_text(f'[sources.stars]\npath = "{SET}?label=y"\nconfig = "en"\nmax_rows = 50')
    listed = list_pool([SET, "hf://ada/set/", "hf://datasets/bob/set?text-pair=b", toml])
    assert listed == [
        Data(SET, name="ada/set"),
        Data("hf://datasets/bob/set", text_pair="b", name="bob/set"),
        Data(SET, config="en", label="y", max_rows=50, name="stars"),
    ]
    assert not hub.requests

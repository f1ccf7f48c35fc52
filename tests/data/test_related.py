import random

import numpy as np
import pytest

from headstart import Data, HeadstartError
from headstart.base.storage import plain
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.data.known_task import task_like
from headstart.data.loading import load_table, load_task
from headstart.data.related import held_out_together, related_rows


def sentences(count, length, letters="abcdefghij", size=5, gap=" "):
    rng = random.Random(length)
    words = ["".join(rng.choices(letters, k=size)) for _ in range(3000)]
    return [gap.join(rng.choices(words, k=length)) for _ in range(count)]


def related(texts, groups=None, families=None):
    rows = Examples(tuple(texts), None, (None,) * len(texts), groups)
    return related_rows(rows, np.array(families or range(len(texts)))).tolist()


@pytest.mark.parametrize(
    ("length", "copy"),
    [
        (3, "RT @someone: {} https://t.co/x1".format),
        (4, "Hi, {}".format),
        (6, "{} Many thanks!".format),
        (7, "Hello {} please".format),
        (12, "{} 4711".format),
        (12, lambda text: text.replace(text.split()[5], "changed")),
        (20, "{}\nKind regards, Ann Lee, Head of Sales at Example".format),
        (20, "Fwd: please see the message below, from ann@example.org\n> {}".format),
    ],
)
def test_a_near_copy_goes_with_its_original_alone(length, copy):
    texts = sentences(40, length)
    assert related([*texts, *map(copy, texts)]) == [*range(40)] * 2


def test_near_copies_are_found_without_spaces():
    texts = sentences(30, 15, "天地人山川日月水火木金土", 2, "")
    assert related([*texts, *(f"{t[:9]}改{t[10:]}" for t in texts)]) == [*range(30)] * 2


@pytest.mark.parametrize("templates", [1, 3, 10])
def test_boilerplate_joins_no_tickets(templates):
    footers = sentences(templates, 120)
    tickets = [f"{body} {footers[n % templates]}" for n, body in enumerate(sentences(100, 12))]
    assert related(tickets) == [*range(100)]


def test_short_texts_stay_apart():
    texts = ["1 cup sugar", "2 cup sugar", "flights to boston", "flights to denver", "🙂", "🙁", ""]
    assert related(texts) == [*range(7)]
    assert (related([]), related(["!"])) == ([], [0])


def test_short_texts_that_differ_in_a_word_or_share_few_stay_apart():
    texts = ["how do I reset my pin", "how do I reset my card", "how do I", "how do I pay"]
    assert related(texts) == [*range(4)]


def test_of_two_group_columns_the_one_that_joins_more_rows_counts():
    rows = [
        {"text": text, "label": n % 2, "doc_id": f"d{n // 2}", "author": f"a{n // 4}"}
        for n, text in enumerate(sentences(40, 6))
    ]
    assert load_task(Data(rows, text="text", label="label")).columns.group == "author"


def test_families_and_groups_link_up_and_blanks_do_not():
    assert related("abcde", ("x", "x", "", "", ""), [1, 2, 2, 3, 4]) == [0, 0, 0, 1, 2]


def posts(column="author", groups=8):
    return [
        {column: f"name{n % groups}", "text": text, "queue": "ab"[n % 2]}
        for n, text in enumerate(sentences(24, 5))
    ]


@pytest.mark.parametrize("column", ["author", "doc_id", "Thread ID", "userId"])
def test_a_column_that_plainly_groups_is_taken_and_is_no_label(column):
    task = load_task(Data(posts(column)))
    assert (task.columns.group, task.columns.label) == (column, "queue")
    assert [note for note in task.notes if "--group none" in note] == list(task.notes) != []
    rows = task.rows.take([9, 2]).without_labels() + Examples(("new",), None, (None,))
    assert rows.groups == ("name1", "name2", "")
    assert "name1" not in str(plain(rows))


def test_groups_are_the_users_choice():
    def group(rows, **options):
        return load_task(Data(rows, **{"label": "queue", **options})).columns.group

    assert group(posts(groups=7)) is group(posts(groups=24)) is None
    assert group(posts(), group="none") is group(posts(), label="author") is None
    assert group(posts("shop", 3), group="shop", label=None) == "shop"
    with pytest.raises(HeadstartError, match="both group and label"):
        group(posts(), group="queue")
    known = load_task(Data(posts())).columns
    other = load_table(Data([{"text": "hello", "queue": "a"}]))
    assert task_like(*other, known).rows.labels == ("a",)


def test_conflicting_labels_are_counted_and_kept():
    votes = [("ok", "a"), ("ok", "a"), ("OK", "b"), ("no", "a"), ("no", "b"), ("hi", "a")] * 2
    task = load_task(Data([{"text": text, "label": label} for text, label in votes]))
    assert len(task.rows) == 12
    assert task.notes == ("2 texts have conflicting labels. Every row is kept.",)


def held_out(texts, groups=None):
    rows = Examples(tuple(texts), None, (None,) * len(texts), groups and tuple(groups))
    numbers, parted = held_out_together(rows, Classification.families_of_rows(rows))
    return [numbers.tolist().index(number) for number in numbers], parted


def test_a_group_of_most_rows_is_parted_but_its_near_copies_and_other_groups_are_not():
    texts = sentences(14, 12)
    texts[1] = f"RT {texts[0]}"
    assert held_out(texts, ["staff"] * 12 + ["ann"] * 2) == ([0, 0, *range(2, 13), 12], 12)
    assert held_out(texts, ["staff"] * 9 + ["ann"] * 5) == ([0] * 9 + [9] * 5, 0)


@pytest.mark.parametrize("groups", [None, ["x"] * 20, [f"row {n}" for n in range(20)]])
def test_exact_copies_stay_together_where_all_rows_are_related(groups):
    texts = [
        f"The customer with number {n} asked us about an invoice on that day" for n in range(10)
    ]
    assert held_out(texts * 2, groups) == ([*range(10)] * 2, 20)


def test_authors_stay_whole_where_one_stock_phrase_would_join_them_all():
    texts, authors = sentences(9, 12), [*"aaabbbccc"]
    assert held_out([*texts, *["Thanks!"] * 3], [*authors, *"abc"]) == (
        [0, 0, 0, 3, 3, 3, 6, 6, 6, 0, 3, 6],
        12,
    )


def test_one_text_is_parted_only_if_there_is_no_other():
    assert held_out(["yes"] * 4 + ["no"]) == ([0, 0, 0, 0, 4], 0)
    assert held_out(["yes"] * 3) == ([0, 1, 2], 3)
    assert held_out([]) == ([], 0)

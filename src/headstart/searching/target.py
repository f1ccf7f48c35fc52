"""A search's own rows, and the labels that its model is to give."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.data.class_descriptions import descriptions_of, read_classes, spelt_like
from headstart.data.columns import Columns
from headstart.data.dataset import as_data
from headstart.data.examples import Examples
from headstart.data.held_out import (
    before_its_test_split,
    read_task,
    read_test,
    tell_of_test_split,
    training_and_test,
    unknown_classes,
    unlabelled_without_copies,
    with_unlabelled,
)
from headstart.data.kinds import KINDS, Classification, Kind
from headstart.data.kinds.answering import USUAL_LONGEST, Answering
from headstart.data.kinds.tagging import Tagging
from headstart.data.overlap import Fingerprints
from headstart.data.splits import TEST
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.models.own_head import ANSWERS, TAGS
from headstart.pools.exclusions import Exclusions
from headstart.pools.published import Published
from headstart.pools.sources import Source
from headstart.profiles.profile import Profile
from headstart.profiles.profiler import target_profile

#: Below either, classes that the rows lack cost too little to speak of.
_FEWEST_SINGLE_ROWS, _LEAST_MISSING_SHARE = 3, 0.05


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The data of a search, in any form that `search` takes."""

    target: Any
    pool: Any
    exclusions: Exclusions
    test: Any
    unlabelled: Any
    classes: Any


@dataclass(frozen=True)
class Target:
    """`kind` is None where neither labels nor class names say what to predict.

    `texts` are all those that no source may learn from. Without labels, `tested` is the test file.
    With `all_named`, the user has listed the classes.
    """

    task: Task
    train: Examples
    test: Examples | None
    tested: Task | None
    texts: Fingerprints
    profile: Profile
    kind: Kind | None
    descriptions: tuple[str, ...]
    all_named: bool

    @property
    def columns(self) -> Columns:
        if self.task.has_labels:
            return self.task.columns
        return replace(
            self.task.columns, label=self.tested.columns.label if self.tested else "label"
        )

    def check_test(self, kind: Kind, messages: Messages) -> None:
        """Check the test rows against the model's kind, which may have come from the sources."""
        if self.tested and type(kind) is not KINDS[self.tested.kind]:
            raise HeadstartError(
                f"{self.tested.origin} is a {self.tested.kind} task, unlike the sources."
            )
        if self.test:
            unknown_classes(kind, self.test.labels, messages)

    def warn_of_missing_classes(self, messages: Messages) -> None:
        """Their share of new texts is about that of the rows alone in their class (Good 1953)."""
        single = sum(rows == 1 for rows in Counter(self.train.labels).values())
        if single >= max(_FEWEST_SINGLE_ROWS, _LEAST_MISSING_SHARE * len(self.train)):
            messages.warn(
                f"{single} classes have only one row. If the rows are a random sample, about "
                f"{single / len(self.train):.0%} of new texts are of classes that they lack. "
                "Name all the classes with --classes, and the model can give those too."
            )


def read_target(inputs: Inputs, seed: int, messages: Messages) -> Target:
    data = as_data(inputs.target)
    named = {} if inputs.classes is None else read_classes(inputs.classes, data.encoding, messages)
    task = with_unlabelled(read_task(data, messages), data, inputs.unlabelled, messages)
    rows: Examples | None
    test, tested = None if inputs.test is None else as_data(inputs.test), None
    if named and not task.has_labels and data.kind in KINDS and not KINDS[data.kind].exclusive:
        raise HeadstartError(
            f"--classes is for one class a row. For --kind {data.kind}, label some rows."
        )
    if named and test is None and (unlabelled := before_its_test_split(task)):
        tested, rows, texts = task, task.part(TEST), Fingerprints.of(task.rows)
        tell_of_test_split(task, TEST, rows, messages)
        task, train = unlabelled, unlabelled.training()
    elif task.has_labels:
        train, rows, texts = training_and_test(task, data, test, messages)
    else:
        tested, rows = read_test(task, data, test, messages) if test else (None, None)
        train = task.training()
        texts = Fingerprints.union(Fingerprints.of(part.rows) for part in (task, tested) if part)
    profile = target_profile(task, train, unlabelled_without_copies(task, rows, messages), seed)
    kind = profile.kind
    if named:
        named = spelt_like(named, kind.named_classes if kind else (), messages)
        kind = (kind or Classification((), task.positive)).with_classes(list(named), task.origin)
    descriptions = descriptions_of(kind.named_classes, named) if kind else ()
    all_named = inputs.classes is not None
    return Target(task, train, rows, tested, texts, profile, kind, descriptions, all_named)


def kind_of(model: Published) -> Kind:
    """Give the task that a model's own head serves, for a target that has no labels."""
    labels, role = model.head.labels, model.head.role
    if role == ANSWERS:
        return Answering(abstains=False, longest=USUAL_LONGEST)
    if len(labels) < 2:
        raise HeadstartError(
            f"The target has no labels, and {model.name} has no classes to give it. Name the "
            "labels' column with --label, or the classes with --classes."
        )
    if role == TAGS:
        return Tagging.fit([labels], model.name)
    return Classification.fit(labels, model.name)


def with_one_label_set(messages: Messages, task: Task, sources: list[Source]) -> list[Source]:
    """The largest group of sources that agree on their labels and take the target's form."""
    groups: list[tuple[Kind, list[Source]]] = []
    for source in sources:
        if source.paired == (task.rows.pairs is not None):
            kind = source.trained_kind()
            if not any(kind.answers_like(known) for known, _ in groups):
                groups.append((kind, []))
            next(members for known, members in groups if kind.answers_like(known)).append(source)
    largest, *others = sorted((members for _, members in groups), key=len, reverse=True) or [[]]
    if not largest or (others and len(others[0]) == len(largest)):
        raise HeadstartError(
            f"{task.origin} has no labels, so the sources must supply them, and they do not share "
            "one set for texts of this form. Name the labels' column with --label, or the "
            "classes with --classes, or give --pool only "
            "sources with the labels that you want."
        )
    if left_out := [source.name for source in sources if not any(source is s for s in largest)]:
        messages.warn(
            f"The target has no labels, and takes those of {listing(s.name for s in largest)}. "
            f"Left out, as theirs differ: {listing(left_out)}."
        )
    return largest

"""A search's outcome in sentences, for the terminal and the report alike. Scores are out of 100."""

from statistics import fmean

from headstart.base.errors import counted, listing
from headstart.data.kinds.base import MEAN_ERROR, lacking, score_in_words
from headstart.pools.licences import allows_commercial_use
from headstart.pools.shared_start import together
from headstart.searching.outcome import Outcome

#: The one name of the baseline.
NO_TRANSFER = "no transfer"
_NAMED_SOURCES, _WEAK_CLASSES, _WEAK_MARGIN = 5, 3, 0.05
_SLOWER = 1.5
#: A threshold is worth naming if it still answers this share of the rows.
_USEFUL_COVERAGE = 0.5
#: Of the test rows. Fewer that are related to labelled ones move the score by less than its noise.
_TELLING_SHARE = 0.05


def points(score: float, sign: str = "") -> str:
    return f"{100 * score:{sign}.1f}"


def interval(low: float, high: float, sign: str = "") -> str:
    return f"80% interval {points(low, sign)} to {points(high, sign)}"


def judged_on(found: Outcome) -> str:
    return "on the test rows" if found.test_rows else "on your rows, held out"


def verdict(found: Outcome) -> str:
    """The one thing to know: how good it is or, without labels, what it answers at all."""
    if not found.target.rows:
        return _made_without_labels(found)
    if found.test_score is not None:
        return f"The model scores {_test_scores(found)}.{_related_test_rows(found)}"
    if estimate := found.estimate:
        expected = f"{found.metric} {points(estimate.score)} on new rows"
        return f"Expect {expected} ({interval(estimate.low, estimate.high)})."
    if found.cv_score is None:
        return "The budget left no time to measure the model."
    return f"The model scores {found.metric} {points(found.cv_score)} {judged_on(found)}."


def quality(found: Outcome) -> str:
    """What the verdict leaves unsaid about it."""
    if not found.target.rows:
        if found.test_score is None:
            return "It is unmeasured: nothing here says how often it is right."
        return f"It scores {_test_scores(found)}."
    if found.test_score is None:
        advice = "Pass --test FILE to measure it on rows that had no part in the choice."
        if (error := found.held_out_scores.get(MEAN_ERROR)) is None:
            return advice
        return f"Its {MEAN_ERROR} there is about {score_in_words(MEAN_ERROR, error)}. {advice}"
    if estimate := found.estimate:
        expected = f"{points(estimate.score)} ({interval(estimate.low, estimate.high)})"
        return f"From your labelled rows alone, the estimate was {expected}."
    return ""


def transfer(found: Outcome) -> str:
    if not found.target.rows:
        measured = found.baseline_test_score
        return "" if measured is None else f"One answer for everything scores {points(measured)}."
    rows = f"your {counted(found.target.rows, 'row')}"
    encoder = f"The model, {found.encoder}," if found.encoder else "The model"
    if not found.chosen:
        alone = f"{encoder} learnt from {rows} alone"
        if not found.tried:
            return f"{alone}, as no source could be tried." if found.ranking else f"{alone}."
        if found.cv_score == 1:
            return f"{alone}. It made no mistake on them, held out, so it needed no source."
        if found.tried_only_together:
            start = together(len(found.tried))
            return f"{alone}. A start from {start} was not expected to beat {NO_TRANSFER}."
        tried = counted(len(found.tried), "source")
        return f"{alone}. Of {tried} tried, none was expected to beat {NO_TRANSFER}."
    gain = found.gain
    said = [
        f"{encoder} learnt from {sources_in_words(found.chosen)}, and then from {rows}."
        if not _is_published(found)
        else f"The model puts {sources_in_words(found.chosen)} to work, and learnt from {rows}.",
        f"Expected gain over {NO_TRANSFER}: {points(gain.expected, '+')} points "
        f"({interval(gain.low, gain.high, '+')}).",
    ]
    if found.test_score is not None and found.baseline_test_score is not None:
        lead = found.test_score - found.baseline_test_score
        doubt = "" if lead > 0 else " That does not confirm a gain."
        against = f"{points(found.test_score)} against {points(found.baseline_test_score)}"
        said.append(f"Measured gain on the test rows: {points(lead, '+')} ({against}).{doubt}")
    return " ".join(said)


def speed(found: Outcome) -> str:
    """Say what a winner of several encoders costs in time, and what its student offers."""
    rates = {trial.name: trial.texts_a_second for trial in found.trials}
    ours, plain, said = rates.get(found.winner), rates.get(found.baseline), []
    if found.models > 1:
        said.append(f"It runs {found.models} encoders, and so predicts more slowly than one.")
    if found.chosen and ours and plain and plain > _SLOWER * ours:
        said.append(
            f"It reads about {ours:,.{int(ours < 10)}f} texts a second, against {plain:,.0f} "
            f"with {NO_TRANSFER}."
        )
    if small := found.student:
        tested = small.test_score is not None
        score = small.test_score if tested else small.cv_score
        scored = "" if score is None else f" scores {points(score)} {judged_on(found)}, and"
        said.append(
            f"Its student, the small encoder alone,{scored} can take its place: {small.folder}."
        )
    elif _is_published(found):
        said.append("With enough short --unlabelled rows, it can teach a small student.")
    return " ".join(said)


def credits(found: Outcome) -> list[str]:
    known = {s.source: s.credit for s in found.ranking if s.credit and s.source in found.chosen}
    if len(found.chosen) <= _NAMED_SOURCES:
        said = [credit.sentence(source) for source, credit in known.items()]
    else:
        counts = (f"{licence} ({len(names)})" for licence, names in found.licences.items())
        said = [f"Its sources' licences: {', '.join(counts)}. The report credits each source."]
    return [*said, licence_doubt(found)] if known else []


def licence_doubt(found: Outcome) -> str:
    """Nothing is said where no source has a credit, as for the user's own datasets."""
    doubtful = [
        name
        for licence, names in found.licences.items()
        if not allows_commercial_use(licence)
        for name in names
    ]
    if not (doubtful and any(s.credit for s in found.ranking if s.source in found.chosen)):
        return ""
    return (
        f"No stated licence is known to allow commercial use of {listing(doubtful, 3)}. "
        "--commercial leaves out such sources."
    )


def weaknesses(found: Outcome) -> str:
    said, judged = [], [c for c in found.per_class if c.label not in found.too_few_rows]
    usual = fmean(c.f1 for c in judged) if judged else 0
    weak = [c for c in judged if c.rows and c.f1 < usual - _WEAK_MARGIN]
    if weak := sorted(weak, key=lambda c: c.f1)[:_WEAK_CLASSES]:
        named = ", ".join(f"{c.label} (F1 {points(c.f1)})" for c in weak)
        said.append(f"Weakest {judged_on(found)}: {named}.")
    if found.too_few_rows:
        named = listing(f"{name} ({found.class_rows[name]})" for name in found.too_few_rows)
        said.append(f"Too few labelled rows to judge, though they count in the scores: {named}.")
    return " ".join(said)


def next_steps(found: Outcome) -> list[str]:
    steps = []
    if found.suspects:
        steps.append("Check the labels that the model doubts most.")
    more = "`headstart suggest` picks the rows most worth labelling."
    ahead = next((point for point in found.learning_curve if point.forecast), None)
    if ahead and found.estimate:
        gain = points(ahead.score - found.estimate.score)
        more = f"Going to {ahead.rows:,} labels is forecast to add {gain} points. {more}"
    steps.append(more if found.target.rows else f"Label some rows, and search again. {more}")
    useful = [level for level in found.coverage[1:] if level.answered >= _USEFUL_COVERAGE]
    if useful and (best := useful[-1]).accuracy > found.coverage[0].accuracy:
        steps.append(
            f"`predict --min-confidence {best.min_confidence}` would answer {best.answered:.0%} of "
            f"rows, and get {best.accuracy:.0%} of those right, against "
            f"{found.coverage[0].accuracy:.0%} of all."
        )
    return steps


def sources_in_words(sources: list[str]) -> str:
    if len(sources) > _NAMED_SOURCES:
        return together(len(sources))
    *others, last = sources
    return f"{', '.join(others)} and {last}" if others else last


def _is_published(found: Outcome) -> bool:
    return any(source.megabytes for source in found.ranking if source.source in found.chosen)


def _test_scores(found: Outcome) -> str:
    scores = " and ".join(f"{n} {score_in_words(n, s)}" for n, s in found.test_scores.items())
    return f"{scores} on {counted(found.test_rows, 'test row')}{lacking(found.unknown_classes)}"


def _related_test_rows(found: Outcome) -> str:
    if (share := found.related_test_rows / found.test_rows) < _TELLING_SHARE:
        return ""
    group = f" or their '{name}'" if (name := found.target.columns.group) else ""
    related = f" But {share:.0%} of them share much of their text{group} with a labelled row"
    if found.unrelated_test_score is None:
        return f"{related}, so that may say little about other texts."
    return f"{related}; on the others it scores {points(found.unrelated_test_score)}."


def _made_without_labels(found: Outcome) -> str:
    labels = f": {listing(found.class_rows)}" if found.class_rows else ""
    if not found.chosen:
        return f"The model was made from the class names alone{labels}."
    if found.models > 1:
        return f"The model was made from the class names, with {found.chosen[0]}{labels}."
    return (
        f"The model gives the labels of {sources_in_words(found.chosen)}{labels}. Your texts have "
        "none; label some, or name single classes with --classes."
    )

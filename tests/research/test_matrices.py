import pandas as pd
import pytest

import headstart
from headstart import HeadstartError
from headstart.research.grids.matrices import TableLayout
from headstart.research.grids.scores import gather
from headstart.research.grids.tables import read_scores

SCORES = {
    "x": {"none": 0.5, "emotion": 0.8, "b": 0.6, "c": 0.4},
    "y": {"none": 0.2, "emotion": 0.1, "b": 0.5},
}
PLAIN = "task,x,y\nnone,0.5,0.2\nemotion,0.8,0.1\nb,0.6,0.5\nc,0.4,\n"
UNTOLD = PLAIN.replace("none,0.5,0.2\n", "")


def read(data, tmp_path, **layout):
    if isinstance(data, str):
        (tmp_path / "table.csv").write_text(data, encoding="utf-8")
        data = tmp_path / "table.csv"
    layout = TableLayout(**layout)
    settings, origin, notes = read_scores(data, layout)
    found = {
        t.name: {"none": t.baseline, **dict(zip(t.sources, t.scores.tolist(), strict=True))}
        for t in gather(settings[""], layout.baseline, origin)
    }
    return found, " ".join(notes)


@pytest.mark.parametrize(
    ("data", "layout", "note"),
    [
        (PLAIN, {}, "sources in its rows, since 'none' is one of its rows"),
        (",None,emotion,b,c\nx,.5,.8,.6,.4\ny,.2,.1,.5,-\n", {}, "sources in its columns"),
        (
            ",model_name,avg,probe,x,y\n0,base,35,,50,20\n1,emotion,45,900,80,10\n"
            "7,b,55,3,60,50\n3,c,40,2,40,NaN\n",
            {"baseline": "base", "ignore": ["probe"]},
            "Left out the averages: avg",
        ),
        (
            "Table 2: scores\n\n#;target;none;emotion;b;c;Avg.\n1;x;50,0 %;80%;60%;40%;60%\n"
            "2;y;20%;10%;50%;n/a;30%\n;Mean;35%;45%;55%;40%;\n",
            {},
            "averages: Avg., Mean",
        ),
        (
            "type,task,x,y\n,none,50 ± 1.2,20 (0.3)\nlarge,,,\nnli,emotion,**80**,10\n"
            "qa,b,60†,50*\nqa,c,40,—\nqa,X,99,\nqa,old,1,2\n",
            {"ignore": ["type, old"]},
            "2 empty cells",
        ),
        (PLAIN.replace("b,0.6,0.5", "b,0.5,0.5\nb,0.7,"), {}, "Averaged the rows of one name: b"),
        ("task,x,y,\nnone,50,20,0\nemotion,80,10,1\nb,60,50,2\nc,40,,3\n", {}, "percentages"),
        (
            "| task | size | x | y | GLUE avg | Avg. gain |\n|---|---|:--:|--:|--|--|\n"
            "| none | 110M | 50 | 20 | 35 | 0 |\n| emotion | 1B | 80 (+30) | 10 (-10) | 45 | 10 |\n"
            "| b | 1B | 60 | 50 | 55 | 20 |\n| c | 1B | 40 | | 40 | -10 |\n",
            {},
            "Avg. gain, GLUE avg. Left out the columns without a score: size. Left out 1 empty",
        ),
        (pd.DataFrame(SCORES), {}, "in its rows"),
        (pd.DataFrame(SCORES).T, {}, "in its columns"),
    ],
)
def test_every_form_gives_the_same_scores(data, layout, note, tmp_path):
    found, notes = read(data, tmp_path, **layout)
    assert found == {target: pytest.approx(scores) for target, scores in SCORES.items()}
    assert note in notes


@pytest.mark.parametrize(
    ("corner", "layout", "targets"),
    [
        ("Source task", {}, ["x", "y"]),
        ("source \\ target", {}, ["x", "y"]),
        ("target \\ source", {}, ["b", "c", "emotion"]),
        ("task", {"sources_in": "columns"}, ["b", "c", "emotion"]),
        ("model", {"sources_in": "columns"}, ["b", "c", "emotion"]),
    ],
)
def test_the_corner_or_the_user_says_where_the_sources_are(corner, layout, targets, tmp_path):
    assert list(read(UNTOLD.replace("task", corner), tmp_path, **layout)[0]) == targets


@pytest.mark.parametrize(
    ("data", "layout", "message"),
    [
        (UNTOLD, {}, r"Cannot tell .* rows \(emotion, b, c\) or its columns \(x, y\)\. Give"),
        (UNTOLD.replace("task", "target / source"), {}, "Cannot tell"),
        (PLAIN.replace("task", "target"), {}, "one of its rows, but its rows are headed 'target'"),
        (PLAIN, {"sources_in": "columns"}, "does not fit"),
        (PLAIN, {"sources_in": "row"}, "Did you mean 'rows'"),
        (PLAIN, {"ignore": ["emotoin"]}, "Did you mean 'emotion'"),
        (PLAIN, {"baseline": "emotoin"}, "Unknown --baseline 'emotoin'. Did you mean 'emotion'"),
        ("model,rows,x\na,few,1\na,all,2\nb,few,3\n", {}, "'few' in row 'a', column 'rows'"),
        (PLAIN.replace("0.8", "0.8/0.7"), {}, "'0.8/0.7' in row 'emotion', column 'x'"),
        (PLAIN.replace("b,", ","), {}, "Row 3 .* has no name"),
        (PLAIN.replace("0.8", "800"), {}, "above 100"),
        ("from,to\na,b\n", {}, "or else a column of names"),
        ("source,target,score\na,b,1\n", {"sources_in": "rows"}, "is for a matrix"),
    ],
)
def test_what_is_unclear_is_refused(data, layout, message, tmp_path):
    with pytest.raises(HeadstartError, match=message):
        read(data, tmp_path, **layout)


def test_a_source_may_have_mean_in_its_name(tmp_path):
    assert "nli-mean-tokens" in read(PLAIN.replace("b,", "nli-mean-tokens,"), tmp_path)[0]["x"]


def test_fractions_among_percentages_are_pointed_out(tmp_path):
    assert "those of y are fractions" in read("model,x,y\na,50,.2\nb,60,.3\n", tmp_path)[1]


def test_a_matrix_evaluates_as_its_long_table_does(cli, tmp_path):
    (tmp_path / "m.csv").write_text(PLAIN.replace("none", "base") + "old,1,1\nolder,0,0\n")
    code, found, _ = cli(
        "evaluate", tmp_path / "m.csv", "--baseline", "base", "--ignore", "old,older", "--json"
    )
    rows = [
        {"source": source, "target": target, "score": f"{100 * score}%"}
        for target, scores in SCORES.items()
        for source, score in {**scores, "old": 1}.items()
    ]
    assert (code, found["pairs"], found["pairs_helped"]) == (0, 5, 3)
    assert found["methods"] == headstart.evaluate(rows, ignore="old").to_json()["methods"]

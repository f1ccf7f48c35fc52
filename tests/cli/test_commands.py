import http.server
import io
import subprocess
import sys
import threading

import pytest
import toy

from headstart.cli.main import main


def test_json_keys(cli, target, pool, tiny, tmp_path):
    common = ("--pool", pool, "--model", tiny, "--workers", 1, "--json")
    code, ranked, _ = cli("rank", target, *common)
    assert (code, ranked["warnings"]) == (0, [])
    assert ranked["ranking"][0]["source"] == "food_reviews"
    assert ranked["ranking"][0]["score"] > ranked["ranking"][1]["score"]
    test = toy.write(tmp_path / "test.csv", toy.reviews(6, seed=4))
    _, found, _ = cli("search", target, "--test", test, "--out", tmp_path / "run", *common)
    assert {"chosen", "trials", "test_score", "baseline_test_score"} <= set(found)
    _, predicted, _ = cli("predict", tmp_path / "run", test, "--json")
    assert [set(row["probabilities"]) for row in predicted["predictions"]] == [{"neg", "pos"}] * 6
    _, seen, _ = cli("inspect", target, "--json")
    assert (seen["rows"], seen["kind"], seen["labels"]) == (
        24,
        "classification",
        {"neg": 12, "pos": 12},
    )
    assert [row["text"] for row in seen["head"]] == [row["text"] for row in toy.reviews(5)]
    names = {method["name"] for method in cli("methods", "--json")[1]}
    assert {"tf", "tfidf", "semb", "textemb", "datasize", "random", "probe"} <= names
    assert "source models" in cli("cache")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rank missing.csv --pool pool", "no file or folder missing.csv"),
        ("rank films.csv --pool pool --label lable", "Did you mean 'label'"),
        ("rank one.csv --pool pool", "only one class"),
        ("rank films.csv --pool empty", "pool is empty"),
        ("rank films.csv --method dce", "needs raw data"),
        ("rank films.csv --pool films.csv --method tf", "target itself"),
        ("rank films.csv --pool pool --method smeb", "Did you mean 'semb'"),
        ("rank films.csv --pool pool --model empty", "no config.json"),
        ("rank films.csv --pool pool --device cuda:99", "no device"),
        ("rank films.csv --pool pool --workers 0", "at least 1"),
        ("search films.csv --pool pool --out films.csv", "is a file"),
        ("search films.csv --pool pool --out run --budget soon", "Cannot read the budget"),
        ("search films.csv --pool pool --out run --kind unlabelled", "no labels"),
        ("search films.csv --pool pool --out run --test films.csv", "also a test row"),
        ("predict empty films.csv", "no saved model"),
    ],
)
def test_bad_input_exits_2(cli, target, pool, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    toy.write(tmp_path / "one.csv", toy.reviews(4)[::2])
    code, out, err = cli(*arguments.split())
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert not (tmp_path / "run").exists()


class NoSuchModel(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()

    do_HEAD = do_GET


@pytest.mark.parametrize("offline", ["0", "1"])
def test_an_unknown_or_unreachable_model_exits_2(target, pool, offline):
    with http.server.HTTPServer(("127.0.0.1", 0), NoSuchModel) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": offline}
        done = toy.run_command("rank", target, "--pool", pool, "--model", "no/model", **settings)
        hub.shutdown()
    assert done.returncode == 2
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("Reading sources")]
    assert "model 'no/model'" in line


def test_looking_at_things_loads_no_torch(target):
    script = f"""
import sys
from headstart.cli.main import app
for arguments in (["--help"], ["inspect", {str(target)!r}], ["methods"], ["cache"], ["sources"]):
    app(arguments, standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("terminal", "shown"), [(False, "良い".encode()), (True, rb"\u826f\u3044")]
)
def test_any_text_can_be_written_in_a_cp1252_locale(terminal, shown, tmp_path, monkeypatch):
    path = toy.write(tmp_path / "rows.csv", toy.reviews(8, names=("良い", "悪い")))
    written = io.BytesIO()
    written.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252", write_through=True))
    monkeypatch.setattr(sys, "argv", ["headstart", "inspect", str(path)])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert shown in written.getvalue()

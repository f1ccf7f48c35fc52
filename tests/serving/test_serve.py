import asyncio
import contextlib
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import toy
from awkward import LABELS, SCRIPT
from browser import chromium
from saved_models import KINDS, TEXTS, make
from service import call, serving, wait_until

import headstart
from headstart.data.columns import Columns
from headstart.data.kinds import Classification, Tagging
from headstart.serving.service.batching import Batcher

SECRET = "zanzibar"


@pytest.fixture(scope="module")
def shipped(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    made = make(folder / "run", encoder, Classification(LABELS))
    return headstart.export(made.folder, out=folder / "shipped", quiet=True).out


def served(run, **options):
    return serving(headstart.serve, run, port=0, **options)


def rounded(value):
    return json.loads(
        json.dumps(value), parse_float=lambda text: pytest.approx(float(text), abs=1e-4)
    )


@pytest.mark.parametrize("kind", [*KINDS, "columns"])
def test_the_answer_is_that_of_predict(kind, encoder, cli, tmp_path):
    columns = {}
    if kind == "columns":
        columns = {"columns": Columns("text", None, "label", more_texts=("other",))}
    run = make(
        tmp_path / "run", encoder, KINDS.get(kind, KINDS["classification"]), **columns
    ).folder
    texts = [*TEXTS[:3], "", " Café 🙂 \ud83d soup\n", None]
    rows = [{"text": text, "other": text and TEXTS[4]} for text in texts]
    expected = cli("predict", run, toy.write(tmp_path / "new.jsonl", rows), "--json")[1]
    texts = [list(row.values()) for row in rows] if kind in ("qa", "columns") else texts
    with served(run) as port:
        for given in (texts, rows):
            status, found = call(port, {"texts": given})
            assert (status, found["predictions"]) == (200, rounded(expected["predictions"]))
            assert found["warnings"] == ["Gave no label to 2 rows with no text."]
        explained = cli("predict", run, tmp_path / "new.jsonl", "--explain", "--json")[1]
        found = call(port, {"texts": texts, "explain": True})[1]["predictions"]
        assert found == rounded(explained["predictions"]) != expected["predictions"]
        assert call(port, {"texts": []}) == (200, {"predictions": [], "warnings": []})
        status, found = call(port, {"texts": [["soup", "cake", "rice"]]})
        assert status == (200 if kind == "tagging" else 422)
        status, found = call(port, {"texts": texts, "min_confidence": 1})
        assert status == (422 if kind == "regression" else 200)
        assert kind == "regression" or found["predictions"][0]["label"] is None


def test_bad_input_is_named_and_nothing_is_logged(shipped, capfd, caplog):
    faults = [
        (b"", 422, "not JSON"),
        (f'{{"texts": ["{SECRET}"'.encode(), 422, "not JSON"),
        (b'{"texts": ["\xff"]}', 422, "not JSON in UTF-8"),
        (b"[" * 1900, 422, "not JSON"),
        (json.dumps([SECRET]), 422, "not a JSON object"),
        ({"text": SECRET}, 422, "texts: Field required, text: Extra"),
        ({"texts": SECRET}, 422, "texts: Input should be a valid list"),
        ({"texts": [], "\ud83d\x1b": 1}, 422, "Send"),
        ({"texts": [SECRET, 3]}, 422, "texts[1] must be a string"),
        ({"texts": [{"body": SECRET}]}, 422, "texts[0] must be a string"),
        ({"texts": [SECRET], "min_confidence": 80}, 422, "min_confidence: Input should be less"),
        ({"texts": [SECRET] * 33, "explain": True}, 422, "at most 32 texts"),
        ({"texts": [SECRET * 300]}, 413, "limit of 2,000 bytes"),
        ({"texts": [SECRET * 10**6]}, 413, "limit of 2,000 bytes"),
        (iter([b'{"texts": ["', *[SECRET.encode()] * 300, b'"]}']), 413, "limit of 2,000 bytes"),
    ]
    with served(shipped, max_bytes=2000, min_confidence=1) as port:
        for body, status, cause in faults:
            code, found = call(port, body, f"/predict?{SECRET}")
            assert (code, cause in found["detail"], SECRET in found["detail"]) == (
                status,
                True,
                False,
            )
        assert call(port, json.dumps({"texts": [SECRET]}).ljust(2000))[0] == 200
        for least, labels in (({}, {None}), ({"min_confidence": 0}, set(LABELS))):
            found = call(port, {"texts": TEXTS, **least})[1]["predictions"]
            assert {one["label"] for one in found} == labels
        assert call(port, path="/health")[1]["classes"] == list(LABELS)
        schema = call(port, path="/openapi.json")[1]
    assert set(schema["paths"]) == {"/predict", "/health"}
    assert "confidence" in schema["components"]["schemas"]["Prediction"]["properties"]
    assert SECRET not in "".join(capfd.readouterr()) + caplog.text


def test_a_fault_of_the_model_and_a_stalled_client_stop_nothing(shipped, monkeypatch, capfd):
    real = headstart.Model.predict_details

    def failing(self, texts, **options):
        return real(self, texts, **options) if SECRET not in texts else {}[SECRET]

    monkeypatch.setattr(headstart.Model, "predict_details", failing)
    monkeypatch.setattr("headstart.serving.service.app._SECONDS_FOR_A_BODY", 0.5)
    with served(shipped) as port, socket.create_connection(("127.0.0.1", port)) as stalled:
        stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: here\r\nContent-Length: 9\r\n\r\n{")
        assert call(port, {"texts": [SECRET]}) == (
            500,
            {"detail": "The model failed, with KeyError."},
        )
        assert stalled.recv(12) == b"HTTP/1.1 408"
        assert call(port, {"texts": TEXTS})[0] == 200
    logged = capfd.readouterr().err
    assert "KeyError at" in logged and SECRET not in logged


def test_requests_that_wait_together_are_answered_together():
    batches, free = [], threading.Event()

    def answer(texts, **options):
        free.wait()
        batches.append(texts)
        return [f"{text.upper()}{options.get('mark', '')}" for text in texts]

    async def ask_all(requests):
        batcher = Batcher(answer, lanes=1, padded=True)
        asked = [asyncio.create_task(batcher.ask(["first"], {"mark": "?"}))]
        asked += [asyncio.create_task(batcher.ask(*request)) for request in requests]
        await asyncio.sleep(0)
        free.set()
        return (await asyncio.gather(*asked, return_exceptions=True))[1:]

    long, many = "a text of many more words", [f"x y {n}" for n in range(40)]
    requests = [(["a"], {}), (many, {}), ([long], {}), (["b", "c"], {}), (["d"], {"mark": "!"})]
    found = asyncio.run(ask_all(requests))
    assert found == [["A"], [t.upper() for t in many], [long.upper()], ["B", "C"], ["D!"]]
    assert batches == [["first"], ["a", "b", "c"], many[:32], [long], ["d"], many[32:]]
    free.clear()
    before, failed, after = asyncio.run(ask_all([(["a"], {}), ([None], {}), (["b"], {})]))
    assert (before, type(failed), after) == (["A"], AttributeError, ["B"])


def test_many_clients_each_get_their_own_answers(shipped):
    texts = [row["text"] for row in toy.reviews(120, seed=2)]
    asked = [texts[n : n + 1 + n % 5 * 10] for n in range(64)]
    expected = dict(zip(texts, headstart.load(shipped).predict_details(texts), strict=True))
    with served(shipped, workers=4) as port, ThreadPoolExecutor(16) as clients:
        found = list(clients.map(lambda own: call(port, {"texts": own})[1]["predictions"], asked))
    assert [[one["probabilities"] for one in own] for own in found] == rounded(
        [[expected[text].probabilities for text in own] for own in asked]
    )


WITHOUT_TORCH = (
    "import sys; sys.modules['torch'] = None; from headstart.cli.main import main; main()"
)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_it_listens_on_loopback_without_torch_and_finishes_its_requests(shipped, stop):
    command = [sys.executable, "-c", WITHOUT_TORCH, "serve", shipped, "--port", "0", "--json"]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def listening():
        return [tuple(c.laddr) for c in process.net_connections() if c.status == "LISTEN"]

    try:
        port = int(re.search(r"http://127.0.0.1:(\d+)", process.stderr.readline())[1])
        assert listening() == [("127.0.0.1", port)]
        body = json.dumps({"texts": TEXTS * 20}).encode()
        head = f"POST /predict HTTP/1.1\r\nHost: here\r\nContent-Length: {len(body)}\r\n"
        with (
            socket.create_connection(("127.0.0.1", port)) as client,
            client.makefile("rb") as reply,
        ):
            client.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in reply.readline()
            process.send_signal(stop)
            wait_until(lambda: not listening())
            client.sendall(body)
            assert len(json.loads(reply.read().rpartition(b"\r\n\r\n")[2])["predictions"]) == 240
        out, err = process.communicate()
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    assert (process.returncode, json.loads(out)["texts"], err) == (0, 240, "")


def test_what_cannot_be_served_exits_2(shipped, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        faults = {
            ("--port", taken.getsockname()[1]): "Cannot listen on 127.0.0.1",
            ("--port", 70000): "Cannot listen",
            ("--max-bytes", 0): "at least 1",
            ("--min-confidence", 80): "from 0 to 1",
            ("--port", 0, "--precision", "int8"): "was exported in float32",
        }
        for options, message in faults.items():
            code, _, err = cli("serve", shipped, *options)
            assert (code, message in err) == (2, True), err
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert 'pip install ".[serve]"' in cli("serve", shipped)[2]


@pytest.mark.needs("chromium")
def test_the_page_shows_markup_as_text(encoder, tmp_path):
    kinds = [Classification(LABELS), Tagging(LABELS, "IOB2"), KINDS["qa"], KINDS["regression"]]
    text, faults = f"🙂 soup {SCRIPT}\n<b>great</b> film", []
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 800})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "413" in message.text or faults.append(message.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        for kind in kinds:
            columns = Columns("<i>text", "other" if kind.name == "qa" else None)
            made = make(tmp_path / kind.name, encoder, kind, columns=columns)
            with served(made.folder, max_bytes=1000) as port:
                row = dict.fromkeys(columns.texts, text)
                (expected,) = call(port, {"texts": [row], "explain": True})[1]["predictions"]
                page.goto(f"http://127.0.0.1:{port}/")
                for name in row:
                    page.get_by_label(name).fill(text)
                page.get_by_label("Say why").check()
                page.get_by_role("button", name="Predict").click()
                assert json.loads(page.locator("pre").text_content()) == rounded(expected)
                marks = [entity["text"] + entity["label"] for entity in expected["entities"]]
                assert page.locator("mark").all_text_contents() == marks
                words = [reason["word"] for reason in expected["reasons"]]
                assert page.locator("q").all_text_contents() == words
                assert words or kind.by_word
                assert bool(marks) == kind.by_word
                if kind.exclusive:
                    assert page.locator("h2").text_content() == expected["label"]
                    assert set(page.locator("dt").all_text_contents()) == set(LABELS)
                assert page.locator("main img, main script, main i, h2 b").count() == 0
                assert page.evaluate("[window.ran, document.body.scrollWidth]") == [None, 360]
                page.get_by_label("<i>text").fill(text * 20)
                page.get_by_role("button", name="Predict").click()
                assert "over the limit" in page.get_by_role("alert").text_content()
    assert not faults


def test_one_of_several_columns_may_hold_a_number(options, tmp_path):
    rows = [{**row, "tier": n % 3} for n, row in enumerate(toy.reviews(12))]
    data = headstart.Data(rows, text=["text", "tier"], label="label")
    found = headstart.search(data, "none", out=tmp_path / "run", effort="low", **options)
    with served(found.model_folder) as port:
        number, spelt = call(port, {"texts": [["good", 1], ["good", "1"]]})[1]["predictions"]
        assert number["probabilities"] == pytest.approx(spelt["probabilities"])
        assert call(port, {"texts": [["good", [1]]]})[0] == 422

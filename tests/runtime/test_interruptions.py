"""Real processes, really killed. Each run must end with the scores of an undisturbed one."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import toy

import headstart
from headstart.pools.library import Library

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
SEEDS = 4
SEVERAL_MACHINES = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"


@pytest.fixture(scope="module")
def expected(tasks_folder, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(folder / "cache"))
        headstart.grid(
            tasks_folder, out=folder / "out", seeds=SEEDS, model=tiny, workers=1, device="cpu"
        )
    return (folder / "out" / "scores.csv").read_text()


@pytest.fixture
def start(tasks_folder, tiny, monkeypatch):
    monkeypatch.setenv("HEADSTART_ENERGY", "off")  # a meter takes each process seconds to start
    started = []

    def run(out, *more, model=tiny):
        command = toy.command_line("grid", "--pool", tasks_folder, "--out", out, "--seeds", SEEDS)
        command += ["--model", str(model), "--device", "cpu", *map(str, more)]
        options = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
        started.append(psutil.Popen(command, start_new_session=True, **options))
        return started[-1]

    yield run
    for process in started:
        if process.poll() is None:
            process.kill()


def wait_for(condition, process=None):
    deadline = time.monotonic() + 600  # only a hang should reach it, however busy the machine
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def cells(out):
    return len(list(out.glob("cells/[!.]*")))


def finish(process, out):
    _, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    assert not (out / "failures.csv").exists()
    return (out / "scores.csv").read_text()


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_ctrl_c_then_kill_9_then_a_killed_worker(start, expected, tmp_path):
    out = tmp_path / "out"
    for stop in (lambda run: os.killpg(run.pid, signal.SIGINT), lambda run: run.kill()):
        before, run = cells(out), start(out, "--workers", 2)
        wait_for(lambda: cells(out) > before + 2, run)  # noqa: B023
        family = run.children(recursive=True)
        stop(run)
        _, err = run.communicate(timeout=60)
        assert run.returncode in (130, -9)
        assert "Traceback" not in err
        wait_for(lambda: all(map(gone, family)))  # noqa: B023
    before, run = cells(out), start(out, "--workers", 2)
    assert before < 9 * SEEDS
    wait_for(lambda: cells(out) > before, run)
    max(run.children(), key=lambda child: child.memory_info().rss).kill()
    assert finish(run, out) == expected


@pytest.mark.slow
def test_two_runs_share_a_cache(start, expected, tasks_folder, tiny, tmp_path):
    outs = [tmp_path / "a", tmp_path / "b"]
    other = start(outs[0], "--workers", 1)
    wait_for(lambda: cells(outs[0]), other)
    headstart.grid(tasks_folder, out=outs[1], seeds=SEEDS, model=tiny, workers=1, device="cpu")
    assert [finish(other, outs[0]), (outs[1] / "scores.csv").read_text()] == [expected] * 2
    # Equal to the last digit only if each cell was computed once, by one run or the other.
    assert (outs[0] / "costs.csv").read_text() == (outs[1] / "costs.csv").read_text()


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    """Two nodes of one core each on loopback, which cannot see the driver's cache."""
    home = tmp_path_factory.mktemp("ray-home")
    # Without this file, Ray's head asks cloud metadata addresses where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_worker_niceness", "0")  # or a busy machine starves the workers
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    # Unless it is told that it has one machine, Ray finds its address by a route to a public host.
    monkeypatch.setenv(SEVERAL_MACHINES, "0")
    # Ray would swap 127.0.0.1 for the machine's outward address; it keeps other loopback ones.
    with socket.create_server(("127.0.0.2", 0)) as free:
        port = free.getsockname()[1]
    address = f"127.0.0.2:{port}"
    common = [
        Path(sys.executable).with_name("ray"),
        "start",
        "--block",
        "--num-cpus=1",
        "--num-gpus=0",
    ]
    common += ["--object-store-memory=100000000"]
    environment = {**os.environ, "HOME": str(home), "HEADSTART_CACHE": str(home / "unused")}
    nodes = []
    try:
        for role in (
            [
                "--node-ip-address=127.0.0.2",
                "--head",
                f"--port={port}",
                "--include-dashboard=false",
            ],
            ["--node-ip-address=127.0.0.3", f"--address={address}"],
        ):
            # The second node must be told otherwise, and takes its route to the head.
            log = home / f"node{len(nodes)}.log"
            with log.open("w") as file:
                options = {
                    "env": environment
                    | {"PYTHONUNBUFFERED": "1", SEVERAL_MACHINES: str(len(nodes))},
                    "stdout": file,
                    "stderr": file,
                }
                nodes.append(psutil.Popen(common + role, **options))
            wait_for(lambda: "runtime started" in log.read_text() or nodes[-1].poll())  # noqa: B023
            assert nodes[-1].poll() is None, log.read_text()
        yield address, nodes
    finally:
        for process in [
            p for n in nodes if n.poll() is None for p in (n, *n.children(recursive=True))
        ]:
            if not gone(process):
                process.kill()
    assert not (home / "unused").exists()


def actors(node):
    return [
        p
        for p in node.children(recursive=True)
        if not gone(p) and "_Actor" in " ".join(p.cmdline())
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="Ray supports several nodes only on Linux")
@pytest.mark.slow
def test_a_ray_cluster_with_no_shared_files_and_a_killed_worker(
    start, cluster, expected, tiny, tmp_path
):
    address, nodes = cluster
    out, model = tmp_path / "out", shutil.copytree(tiny, tmp_path / "model")
    run = start(out, "--ray", address, model=model)
    wait_for(lambda: cells(out) > 2 and all(map(actors, nodes)), run)
    shutil.rmtree(model)  # the replacement worker can only have got the encoder through Ray
    actors(nodes[1])[0].kill()
    assert cells(out) < 9 * SEEDS - 2
    assert finish(run, out) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="Ray supports several nodes only on Linux")
@pytest.mark.slow
def test_a_library_that_is_finished_on_ray_is_the_one_made_here(
    cluster, pool, options, monkeypatch, tmp_path
):
    monkeypatch.setenv("HEADSTART_ENERGY", "off")
    (address, nodes), out = cluster, tmp_path / "on-ray"
    toy.write(pool / "entities.jsonl", toy.sentences(20))
    options |= {"source_rows": 16, "device": "cpu"}
    headstart.index(pool, out=tmp_path / "here", **options)
    headstart.index(pool / "topics.jsonl", out=out, **options)
    monkeypatch.setenv("HEADSTART_CACHE", str(tmp_path / "empty"))
    command = toy.command_line("index", "--pool", pool, "--out", out, "--source-rows", 16, "--json")
    command += ["--ray", address, "--workers", "1", "--device", "cpu"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        wait_for(lambda: any(map(actors, nodes)), run)
        said, err = run.communicate(timeout=600)
    assert run.returncode == 0, err
    assert json.loads(said)["added"] == ["entities", "food_reviews"]

    def arrays(folder):
        library = Library.open(folder)
        contents = [content for entry in library.catalogue.sources for content in entry.contents()]
        return list(map(library.arrays, [*contents, library.catalogue.start.content]))

    for found, expected in zip(arrays(out), arrays(tmp_path / "here"), strict=True):
        assert found.keys() == expected.keys()
        for name, array in found.items():
            np.testing.assert_allclose(array, expected[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("command", [headstart.grid, headstart.index])
def test_an_address_with_no_cluster_gets_a_message(command, tasks_folder, tiny, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(headstart.HeadstartError, match="Cannot join a Ray cluster"):
            command(tasks_folder, out=tmp_path / "out", model=tiny, ray=address)

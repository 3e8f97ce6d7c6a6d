"""The library as a guest: in threads, in workers, in containers, and where it cannot write."""

import math
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import joblib
import pytest
import threadpoolctl

import jaxevo
from jaxevo.host import blas, quotas, threads


def blas_threads():
    pools = threadpoolctl.threadpool_info()
    return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}


def test_fits_that_overlap_leave_blas_as_they_found_it():
    entered, may_leave = threading.Event(), threading.Event()

    def other_fit():
        with blas.small_linear_algebra():
            entered.set()
            may_leave.wait(60)

    thread = threading.Thread(target=other_fit)
    with threadpoolctl.threadpool_limits(3, "blas"):
        with blas.small_linear_algebra():
            thread.start()
            entered.wait(60)
            during = blas_threads()
        may_leave.set()
        thread.join()
        assert (min(during), blas_threads()) == (1, {3})


def test_workers_take_their_share_of_the_cores(monkeypatch):
    for name in ("JAXEVO_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(threads.thread_count)()]) == [1]
    monkeypatch.setattr(threads, "_cores", lambda: 16)
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert threads.thread_count() == 4
    monkeypatch.setenv("JAXEVO_THREADS", "7")
    assert threads.thread_count() == 7


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        ("0::/", {"memory.max": "2000", "cpu.max": "150000 100000"}, (2000, 1.5)),
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, (math.inf, math.inf)),
        ("0::/job/step", {"job/memory.max": "500", "job/step/memory.max": "900"}, (500, math.inf)),
        (
            "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1",
            {
                "memory/memory.limit_in_bytes": "700",
                "cpu,cpuacct/cpu.cfs_quota_us": "200000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
            (700, 2),
        ),
        ("not a group", {}, (math.inf, math.inf)),
    ],
)
def test_a_containers_limits_are_read(groups, files, limits, tmp_path):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (quotas.memory_bytes(tmp_path), quotas.cores(tmp_path)) == limits


def test_a_population_beyond_the_containers_memory_is_refused(monkeypatch):
    monkeypatch.delenv("JAXEVO_MEMORY", raising=False)
    monkeypatch.setattr(quotas, "memory_bytes", lambda: 10**8)
    jaxevo.host.memory._machine.cache_clear()
    try:
        with pytest.raises(MemoryError, match=r"there are 0\.1;"):
            jaxevo.NNDT(population=10**6).init(inputs=2, outputs=1)
    finally:
        jaxevo.host.memory._machine.cache_clear()


def test_the_command_runs_where_nothing_can_be_written(tmp_path):
    """Files stand where the caches' folders would go, which stops even the root user."""
    package, ignored = tmp_path / "jaxevo", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(jaxevo.__file__).parent, package, ignore=ignored)
    for source in package.rglob("__init__.py"):
        source.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    kept = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    before = sorted(tmp_path.rglob("*"))
    done = subprocess.run(
        [sys.executable, "-m", "jaxevo", "run", "gp", "xor"],
        capture_output=True,
        cwd=tmp_path,
        env=kept | {"HOME": str(home)},
        encoding="utf-8",
    )
    assert done.stdout.startswith("Solved"), done.stderr
    assert "cache" not in done.stderr
    assert sorted(tmp_path.rglob("*")) == before

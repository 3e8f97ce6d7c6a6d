import threading
import time

import jax.numpy as jnp
import numba
import numpy as np
import pytest

from jaxevo.device import precision
from jaxevo.host import memory, sets, threads


def test_memory_is_reused_only_after_its_last_view_is_gone():
    with memory.recycling():  # its end leaves no idle memory
        pass
    array = memory.empty((1000, 100), np.int64)
    address, view = array.ctypes.data, array[5:].view(np.int32).T[3]
    assert address % 64 == 0
    del array
    other = memory.empty(100_000, np.int64)
    assert not np.shares_memory(other, view)
    del view
    assert memory.empty(90_000, np.float64).ctypes.data == address


@pytest.mark.parametrize("count", [1, 2, 5])
def test_threads_do_each_piece_once_even_when_they_start_more(count, monkeypatch):
    monkeypatch.setenv("JAXEVO_THREADS", str(count))
    visits, workers = np.zeros((20, 1000), int), set()

    def row(n):
        def block(start, stop):
            visits[n, start:stop] += 1

        workers.add(threading.get_ident())
        threads.in_blocks(1000, block, least=10)

    threads.in_threads(row, range(20), most=3)
    assert (visits == 1).all()
    assert len(workers) <= min(count, 3)


def test_an_error_in_any_thread_is_raised_and_ends_the_work(monkeypatch):
    monkeypatch.setenv("JAXEVO_THREADS", "3")
    started = []

    def work(n):
        started.append(n)
        time.sleep(0.001 / (n - 4) ** 2)

    with pytest.raises(ZeroDivisionError):
        threads.in_threads(work, range(10**6))
    assert len(started) < 10**6


@pytest.mark.filterwarnings("ignore:overflow")  # outside a kernel, NumPy reports its hashing
def test_a_set_knows_the_keys_that_it_has_seen():
    keys = np.random.default_rng(0).integers(-40, 40, 200)
    members = sets.empty_set(80)
    add_if_new = numba.njit(lambda members, key: sets.add_if_new(members, key))  # as in a kernel
    assert [add_if_new(members, key) for key in keys] == [
        key not in keys[:n] for n, key in enumerate(keys)
    ]


def test_other_threads_keep_the_callers_precision_and_numpy_settings(monkeypatch):
    monkeypatch.setenv("JAXEVO_THREADS", "2")
    both_started, seen = threading.Barrier(2, timeout=60), []

    def work(_):
        both_started.wait()
        seen.append((jnp.zeros(1).dtype, np.geterr()["over"]))

    with precision.float64(), np.errstate(over="ignore"):
        threads.in_threads(precision.as_on_this_thread(work), range(2))
    assert seen == [(np.float64, "ignore")] * 2

import numpy as np

from jaxevo import memory


def test_memory_is_reused_only_after_its_last_view_is_gone():
    memory.release()
    array = memory.empty((1000, 100), np.int64)
    address, view = array.ctypes.data, array[5:].view(np.int32).T[3]
    assert address % 64 == 0
    del array
    other = memory.empty(100_000, np.int64)
    assert not np.shares_memory(other, view)
    del view
    assert memory.empty(90_000, np.float64).ctypes.data == address

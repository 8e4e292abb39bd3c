import numpy as np
import pytest

from mlirlab import MLIRError
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.memory import MemRef


def test_a_pointer_and_a_memref_share_their_elements():
    memory, array = AddressSpace(), np.arange(6, dtype=np.int32)
    address = memory.address_of(MemRef.of(array))
    memory.bytes_at(address + 4, 4).view(np.int32)[0] = 9
    assert array.tolist() == [0, 9, 2, 3, 4, 5]
    assert memory.memref_at(address + 4, array.dtype, 1, [2], [2]).array.tolist() == [2, 4]
    assert memory.address_of(MemRef.of(array)) == address


@pytest.mark.parametrize("offset, count", [(-1, 1), (7, 2), (8, 1), (2**20, 4)])
def test_an_access_cannot_stray_into_the_next_allocation(offset, count):
    memory = AddressSpace()
    first = memory.allocate(8)
    memory.allocate(2**21)
    with pytest.raises(MLIRError, match="of an allocation of 8"):
        memory.bytes_at(first + offset, count)


def test_a_null_pointer_points_at_nothing():
    with pytest.raises(MLIRError, match="null"):
        AddressSpace().bytes_at(0, 1)

"""What DLPack and the array API allow a producer to do, beyond what NumPy does."""

import ctypes
from ctypes import c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sumac

CPU, CUDA, PINNED, ROCM, ROCM_PINNED, MANAGED = 1, 2, 3, 10, 11, 13


class VersionedTensor(ctypes.Structure):
    _fields_ = [
        *[("major", c_uint32), ("minor", c_uint32)],
        *[("context", c_void_p), ("deleter", c_void_p), ("flags", c_uint64)],
        *[("data", c_uint64), ("device_type", c_int32), ("device", c_int32), ("ndim", c_int32)],
        *[("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)],
        *[("shape", ctypes.POINTER(c_int64)), ("strides", c_void_p), ("byte_offset", c_uint64)],
    ]


capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Producer:
    """Exports a NumPy array, with some fields of its tensor changed."""

    def __init__(self, values, **fields):
        self.values, self.fields = values, fields

    def __dlpack__(self, *, max_version, **request):
        capsule = self.values.__dlpack__(max_version=max_version)
        tensor = VersionedTensor.from_address(capsule_pointer(capsule, b"dltensor_versioned"))
        for field, value in self.fields.items():
            setattr(tensor, field, value)
        return capsule

    def __dlpack_device__(self):
        return self.fields.get("device_type", CPU), 0


def product(a, b):
    return sumac.Operator(a)(b, out=np.empty((5, 33)))


def test_a_tensor_may_be_read_only_have_an_offset_or_have_no_strides(a, b):
    b.flags.writeable = False
    for fields in [{}, {"data": b.ctypes.data - 24, "byte_offset": 24}, {"strides": None}]:
        assert_array_equal(product(a, Producer(b, **fields)), a @ b)


@pytest.mark.parametrize("device_type", [PINNED, ROCM_PINNED])
def test_pinned_memory_is_on_the_host(a, b, device_type):
    assert_array_equal(product(a, Producer(b, device_type=device_type)), a @ b)


def test_a_numpy_array_in_managed_memory_is_on_the_host(a, b):
    managed = np.from_dlpack(Producer(b, device_type=MANAGED))
    assert managed.__dlpack_device__() == (MANAGED, 0)
    assert_array_equal(sumac.Operator(a) @ managed, a @ b)
    with pytest.raises(ValueError, match="B is on cuda:0"):
        product(a, Producer(b, device_type=MANAGED))


@pytest.mark.parametrize(
    "fields, cause", [({"major": 2}, "version 2 of DLPack"), ({"lanes": 2}, "float64 vectors")]
)
def test_a_tensor_that_would_be_misread_is_refused(a, b, fields, cause):
    with pytest.raises(TypeError, match=cause):
        product(a, Producer(b, **fields))


@pytest.mark.parametrize(
    "device_type, default", [(CPU, None), (PINNED, None), (CUDA, 1), (MANAGED, 1), (ROCM, 0)]
)
def test_a_producer_is_asked_for_the_default_stream_of_its_device(a, b, device_type, default):
    class Telling(Producer):
        def __dlpack__(self, *, stream, max_version):
            raise BufferError(f"stream {stream}.")

    with pytest.raises(TypeError, match=rf"stream {default}\."):
        product(a, Telling(b, device_type=device_type))

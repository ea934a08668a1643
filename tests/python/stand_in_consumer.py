"""Another CUDA library, as the stand-in driver sees one. The stand-in aborts if two streams race."""

import ctypes
from ctypes import byref, c_size_t, c_void_p

import numpy as np

driver = ctypes.CDLL("libcuda.so.1")
driver.stand_in_hold.restype = c_size_t
ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.POINTER(c_size_t)
ctypes.pythonapi.PyCapsule_GetPointer.argtypes = [ctypes.py_object, ctypes.c_char_p]


def call(name, *arguments):
    assert driver[name](*arguments) == 0, name


def free_bytes():
    free, total = c_size_t(), c_size_t()
    call("cuMemGetInfo_v2", byref(free), byref(total))
    return free.value


def address_of(capsule):
    return ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor")[0]


class SlowReader:
    """Queues a copy of an array on a stream that DLPack was not told of, and that does not run until `finish`."""

    def __init__(self, array):
        context, self.stream, pinned = c_void_p(), c_void_p(), c_void_p()
        size = int(np.prod(array.shape))
        call("cuDevicePrimaryCtxRetain", byref(context), 0)
        call("cuCtxSetCurrent", context)
        call("cuStreamCreate", byref(self.stream), 1)
        call("cuMemHostAlloc", byref(pinned), c_size_t(size), 0)
        self.gate = driver.stand_in_hold(self.stream)
        self.address = address_of(array.__dlpack__(stream=1))
        call("cuMemcpyDtoHAsync_v2", pinned, c_size_t(self.address), c_size_t(size), self.stream)
        self.copy = np.ctypeslib.as_array(ctypes.cast(pinned, ctypes.POINTER(ctypes.c_uint8)), array.shape)

    def finish(self):
        driver.stand_in_open(c_size_t(self.gate))
        call("cuStreamSynchronize", self.stream)
        return self.copy

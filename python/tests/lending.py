"""An array that describes itself through DLPack as a test wants."""

import ctypes

_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

CUDA, MANAGED = 2, 13


class Lender:
    """The memory of an array, said to be of this kind, and perhaps read-only."""

    def __init__(self, array, kind=CUDA, is_read_only=False):
        self.array, self.kind, self.is_read_only = array, kind, is_read_only

    def __dlpack_device__(self):
        return self.kind, 0

    def __dlpack__(self, *, stream=None, max_version=None):
        capsule = self.array.__dlpack__(max_version=max_version)
        # The places of the flags and of the device in dlpack.h's two structs.
        if max_version is None:
            ctypes.c_int32.from_address(_pointer(capsule, b"dltensor") + 8).value = self.kind
        else:
            start = _pointer(capsule, b"dltensor_versioned")
            ctypes.c_uint64.from_address(start + 24).value = self.is_read_only
            ctypes.c_int32.from_address(start + 40).value = self.kind
        return capsule

// Stands in for CUDA's driver, NVRTC and cuFFT. Its memory is the host's, and its kernels do nothing.
#include <stdlib.h>
#include <string.h>

// As in CUDA, each thread has its own stack of contexts.
static int primary;
static _Thread_local int depth;
static _Thread_local void *contexts[64];

// The calls that were made while the card's context was not current.
_Atomic int strays;
size_t free_bytes = 1ul << 33;
int plan_status;

#define ANY(name, parameters, ...) int name parameters { __VA_ARGS__; return 0; }
#define ON_CARD(name, parameters, ...) ANY(name, parameters, strays += contexts[depth] != &primary; __VA_ARGS__)

ANY(cuInit, ())
ANY(cuDriverGetVersion, (int *version), *version = 12020)
ANY(cuDeviceGetCount, (int *count), *count = 1)
ANY(cuDeviceGet, (int *device), *device = 0)
ANY(cuDeviceGetName, (char *name), strcpy(name, "stand-in"))
ANY(cuDeviceTotalMem_v2, (size_t *bytes), *bytes = 1ul << 33)
ANY(cuDeviceGetAttribute, (int *value, int which), *value = which == 75 ? 9 : which == 76 ? 0 : which == 16 ? 4 : 1 << 17)
ANY(cuDevicePrimaryCtxRetain, (void **context), *context = &primary)
ANY(cuCtxGetCurrent, (void **context), *context = contexts[depth])
ANY(cuCtxSetCurrent, (void *context), contexts[depth] = context)
ANY(cuCtxPushCurrent_v2, (void *context), contexts[++depth] = context)
ANY(cuCtxPopCurrent_v2, (void **context), *context = contexts[depth--])

ON_CARD(cuMemGetInfo_v2, (size_t *bytes), *bytes = free_bytes)
ON_CARD(cuMemAlloc_v2, (void **memory, size_t bytes), *memory = malloc(bytes))
ON_CARD(cuMemAllocHost_v2, (void **memory, size_t bytes), *memory = malloc(bytes))
ON_CARD(cuMemFree_v2, (void *memory), free(memory))
ON_CARD(cuMemFreeHost, (void *memory), free(memory))
ON_CARD(cuMemsetD8Async, (void *to, char value, size_t bytes), memset(to, value, bytes))
ON_CARD(cuMemcpyHtoDAsync_v2, (void *to, void *from, size_t bytes), memcpy(to, from, bytes))
ON_CARD(cuMemcpyDtoHAsync_v2, (void *to, void *from, size_t bytes), memcpy(to, from, bytes))
ON_CARD(cuMemcpyDtoDAsync_v2, (void *to, void *from, size_t bytes), memcpy(to, from, bytes))
ON_CARD(cuStreamCreate, (void **stream), *stream = &primary)
ON_CARD(cuStreamSynchronize, ())
ON_CARD(cuStreamDestroy_v2, ())
ON_CARD(cuModuleLoadData, ())
ON_CARD(cuModuleGetFunction, ())
ON_CARD(cuModuleUnload, ())
ON_CARD(cuFuncGetAttribute, (int *value, int which), *value = which == 0 ? 1024 : 0)
ON_CARD(cuFuncSetAttribute, ())
ON_CARD(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks), *blocks = 1)
ON_CARD(cuLaunchKernel, ())

ANY(nvrtcVersion, (int *major, int *minor), *major = 12, *minor = 2)
ANY(nvrtcGetNumSupportedArchs, (int *count), *count = 1)
ANY(nvrtcGetSupportedArchs, (int *architectures), *architectures = 90)
ANY(nvrtcCreateProgram, ())
ANY(nvrtcCompileProgram, ())
ANY(nvrtcDestroyProgram, ())
ANY(nvrtcGetErrorString, ())
ANY(nvrtcGetProgramLogSize, ())
ANY(nvrtcGetProgramLog, ())
ANY(nvrtcGetCUBINSize, ())
ANY(nvrtcGetCUBIN, ())
ANY(nvrtcGetPTXSize, ())
ANY(nvrtcGetPTX, ())

ANY(cufftGetVersion, (int *version), *version = 11000)
ON_CARD(cufftCreate, ())
ON_CARD(cufftMakePlanMany64, (), return plan_status)
ON_CARD(cufftSetStream, ())
ON_CARD(cufftExecR2C, ())
ON_CARD(cufftExecC2R, ())
ON_CARD(cufftExecD2Z, ())
ON_CARD(cufftExecZ2D, ())
ON_CARD(cufftDestroy, ())

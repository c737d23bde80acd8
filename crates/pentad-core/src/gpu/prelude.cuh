// What every kernel source can use. Under PENTAD_EMULATOR, the tests' emulator supplies the four
// things that are particular to the hardware.

#define FULL_WARP 0xffffffffu

// An IEEE half-precision number. It is only stored; arithmetic is done on its `widen`ed value.
struct f16 {
  unsigned short bits;
};

namespace hardware {
#ifdef PENTAD_EMULATOR
using emulator::approximate_reciprocal;
using emulator::dynamic_shared;
using emulator::from_half;
using emulator::to_half;
#else
extern __shared__ __align__(16) unsigned char shared_bytes[];

__device__ __forceinline__ unsigned char* dynamic_shared() { return shared_bytes; }

__device__ __forceinline__ float from_half(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ __forceinline__ unsigned short to_half(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

__device__ __forceinline__ unsigned short to_half(double value) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
}

__device__ __forceinline__ float approximate_reciprocal(float x) {
  float r;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  return r;
}
#endif

template <class S> struct Rounding {
  template <class R> static __device__ __forceinline__ S of(R value) { return static_cast<S>(value); }
};

template <> struct Rounding<f16> {
  template <class R> static __device__ __forceinline__ f16 of(R value) { return f16{to_half(value)}; }
};
} // namespace hardware

// Declares `Type* name`, the start of the block's dynamic shared memory, aligned to 16 bytes.
#define DYNAMIC_SHARED(Type, name) Type* name = reinterpret_cast<Type*>(hardware::dynamic_shared())

// For `Kernel::starting_early`. Waits until the previous kernel has ended and its writes are visible.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// A stored number in the type that its arithmetic is done in.
__device__ __forceinline__ float widen(f16 value) { return hardware::from_half(value.bits); }
__device__ __forceinline__ float widen(float value) { return value; }
__device__ __forceinline__ double widen(double value) { return value; }

// The nearest number of the storage type S, with ties to even.
template <class S, class R> __device__ __forceinline__ S narrow(R value) { return hardware::Rounding<S>::of(value); }

// 1 / x, correctly rounded for 2^-100 <= |x| < 2^100, without the branch that a division has for the rest.
__device__ __forceinline__ float reciprocal(float x) {
  const float r = hardware::approximate_reciprocal(x);
  return fmaf(r, fmaf(-x, r, 1.f), r);
}

__device__ __forceinline__ double reciprocal(double x) { return 1.0 / x; }

// A load from global memory that nothing writes while the kernel runs.
template <class T> __device__ __forceinline__ T load_readonly(const T* pointer) { return __ldg(pointer); }
__device__ __forceinline__ f16 load_readonly(const f16* pointer) { return f16{__ldg(&pointer->bits)}; }


// CUDA C++'s keywords, types and built-in functions, for g++. It includes no system header, since
// that would take longer than the kernels do. `__global__` and `__launch_bounds__` stay undefined:
// the emulator finds the kernels by them in the preprocessed text.

#define PENTAD_EMULATOR 1
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __shared__ thread_local
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())

using size_t = decltype(sizeof 0);
using ptrdiff_t = long;
constexpr int warpSize = 32;

#define PENTAD_VECTORS(T, name)                                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                 \
  struct name##3 { T x, y, z; };                                                                     \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                      \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                         \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                 \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
PENTAD_VECTORS(float, float)
PENTAD_VECTORS(double, double)
PENTAD_VECTORS(int, int)
PENTAD_VECTORS(unsigned, uint)
PENTAD_VECTORS(unsigned char, uchar)
PENTAD_VECTORS(unsigned short, ushort)
PENTAD_VECTORS(long long, longlong)
PENTAD_VECTORS(unsigned long long, ulonglong)

namespace emulator {
using Word = unsigned long long;

// These three mirror `Operation` and `Context` in block.rs, and `Entry` in module.rs.
enum Operation : unsigned { BARRIER, VOTE, SHUFFLE };

struct Context {
  uint3 thread_index, block_index, block_size, grid_size;
  unsigned char* shared;
  Word (*meet)(Operation, unsigned mask, unsigned source, Word value, unsigned line);
};

struct Entry {
  void (*run)(const Context*, const void* const* arguments);
  const void* (*thread_storage)();
  size_t max_threads, arguments, sizes[64];
};

static thread_local const Context* context;

template <class To, class From> To cast(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// The host's copy of an argument may be less aligned than the parameter's type.
template <class T> T argument(const void* bytes) {
  alignas(T) unsigned char copy[sizeof(T)];
  __builtin_memcpy(copy, bytes, sizeof(T));
  return *reinterpret_cast<T*>(copy);
}

template <size_t...> struct Indices {};

template <auto kernel, class... Parameters, size_t... i> constexpr Entry entry(size_t max_threads, Indices<i...>) {
  auto run = [](const Context* shared, const void* const* arguments) {
    context = shared;
    kernel(argument<Parameters>(arguments[i])...);
  };
  return {run, []() -> const void* { return &context; }, max_threads, sizeof...(i), {sizeof(Parameters)...}};
}

template <auto kernel, class... Parameters>
constexpr Entry describe(void (*)(Parameters...), size_t max_threads = 1024, size_t = 0, size_t = 0) {
  return entry<kernel, Parameters...>(max_threads, Indices<__integer_pack(sizeof...(Parameters))...>{});
}

inline unsigned lane() { return context->thread_index.x % 32; }

template <class T> T shuffle(unsigned mask, T value, unsigned source, unsigned line) {
  static_assert(sizeof(T) <= 8 && !__is_class(T), "CUDA shuffles only numbers");
  return cast<T>(context->meet(SHUFFLE, mask, source, cast<Word>(value), line));
}

inline unsigned char* dynamic_shared() { return context->shared; }

extern "C" int clock_gettime(int clock, long* seconds_and_nanoseconds) noexcept;

inline Word nanoseconds() {
  constexpr int MONOTONIC = 1;
  long time[2];
  clock_gettime(MONOTONIC, time);
  return time[0] * 1000000000ull + time[1];
}

inline float approximate_reciprocal(float x) { return 1.f / x; }

inline float from_half(unsigned short bits) {
  const unsigned magnitude = bits & 0x7fffu, bias = magnitude < 0x7c00 ? 112 : 224;
  const float value = magnitude < 0x400 ? magnitude * 0x1p-24f : cast<float>((magnitude << 13) + (bias << 23));
  return bits & 0x8000 ? -value : value;
}

// A float is a double exactly, so both are rounded once.
inline unsigned short to_half(double value) {
  const double magnitude = __builtin_fabs(value);
  const unsigned sign = cast<Word>(value) >> 63 << 15;
  if (value != value) return 0x7fff;
  if (magnitude >= 65520) return sign | 0x7c00;
  // Adding 2^(exponent + 42) leaves the rounded significand in the sum's lowest 11 bits.
  const Word exponent = magnitude < 0x1p-14 ? 1009 : cast<Word>(magnitude) >> 52;
  const Word significand = cast<Word>(magnitude + cast<double>((exponent + 42) << 52)) & 0xfff;
  return sign | (((exponent - 1009) << 10) + significand);
}
} // namespace emulator

#define threadIdx (emulator::context->thread_index)
#define blockIdx (emulator::context->block_index)
#define blockDim (emulator::context->block_size)
#define gridDim (emulator::context->grid_size)
#define PENTAD_LINE unsigned line = __builtin_LINE()

inline int __syncthreads_count(int yes, PENTAD_LINE) { return emulator::context->meet(emulator::BARRIER, 0, 0, yes != 0, line); }
inline int __syncthreads_or(int yes, PENTAD_LINE) { return __syncthreads_count(yes, line) != 0; }
inline void __syncthreads(PENTAD_LINE) { __syncthreads_count(0, line); }

inline unsigned __ballot_sync(unsigned mask, int yes, PENTAD_LINE) {
  return emulator::context->meet(emulator::VOTE, mask, 0, yes != 0, line);
}
inline int __any_sync(unsigned mask, int yes, PENTAD_LINE) { return __ballot_sync(mask, yes, line) != 0; }
inline int __all_sync(unsigned mask, int yes, PENTAD_LINE) { return __ballot_sync(mask, !yes, line) == 0; }
inline void __syncwarp(unsigned mask = ~0u, PENTAD_LINE) { __ballot_sync(mask, 0, line); }

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = 32, PENTAD_LINE) {
  return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)), line);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32, PENTAD_LINE) {
  const unsigned lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width >= delta % 32 ? lane - delta % 32 : lane, line);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32, PENTAD_LINE) {
  const unsigned lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width + delta % 32 < unsigned(width) ? lane + delta % 32 : lane, line);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32, PENTAD_LINE) {
  const unsigned lane = emulator::lane(), source = lane ^ (bits & 31);
  return emulator::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane, line);
}

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
extern "C" int printf(const char*, ...);
extern "C" void* memcpy(void*, const void*, size_t) noexcept;
extern "C" void* memset(void*, int, size_t) noexcept;

template <class T> T __ldg(const T* pointer) { return *pointer; }
template <class T> T __ldcg(const T* pointer) { return *pointer; }
template <class T> T __ldcs(const T* pointer) { return *pointer; }

// There are none for floating point, whose sums would depend on the order of the threads.
#define PENTAD_ATOMICS(T)                                                                            \
  inline T atomicAdd(T* at, T value) { return __atomic_fetch_add(at, value, __ATOMIC_RELAXED); }     \
  inline T atomicSub(T* at, T value) { return __atomic_fetch_sub(at, value, __ATOMIC_RELAXED); }     \
  inline T atomicOr(T* at, T value) { return __atomic_fetch_or(at, value, __ATOMIC_RELAXED); }       \
  inline T atomicXor(T* at, T value) { return __atomic_fetch_xor(at, value, __ATOMIC_RELAXED); }     \
  inline T atomicExch(T* at, T value) { return __atomic_exchange_n(at, value, __ATOMIC_RELAXED); }   \
  inline T atomicCAS(T* at, T old, T value) { return __sync_val_compare_and_swap(at, old, value); }  \
  inline T atomicMin(T* at, T value) {                                                               \
    for (T old;;) if (old = *at, old <= value || atomicCAS(at, old, value) == old) return old;       \
  }                                                                                                  \
  inline T atomicMax(T* at, T value) {                                                               \
    for (T old;;) if (old = *at, old >= value || atomicCAS(at, old, value) == old) return old;       \
  }
PENTAD_ATOMICS(int)
PENTAD_ATOMICS(unsigned)
PENTAD_ATOMICS(long long)
PENTAD_ATOMICS(unsigned long long)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return emulator::Word(a) * b >> 32; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return (emulator::Word(high) << 32 | low) << n % 32 >> 32; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return (emulator::Word(high) << 32 | low) >> n % 32; }

inline unsigned __float_as_uint(float x) { return emulator::cast<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return emulator::cast<float>(x); }
inline long long __double_as_longlong(double x) { return emulator::cast<long long>(x); }
inline double __longlong_as_double(long long x) { return emulator::cast<double>(x); }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline double __hiloint2double(int high, int low) { return __longlong_as_double(emulator::Word(high) << 32 | unsigned(low)); }

#define PENTAD_UNARY(name)                                                                           \
  inline float name(float x) { return __builtin_##name##f(x); }                                      \
  inline float name##f(float x) { return __builtin_##name##f(x); }                                   \
  inline double name(double x) { return __builtin_##name(x); }
PENTAD_UNARY(sqrt) PENTAD_UNARY(fabs) PENTAD_UNARY(floor) PENTAD_UNARY(ceil) PENTAD_UNARY(rint)
PENTAD_UNARY(round) PENTAD_UNARY(trunc) PENTAD_UNARY(exp) PENTAD_UNARY(log) PENTAD_UNARY(sin)
PENTAD_UNARY(cos) PENTAD_UNARY(tan) PENTAD_UNARY(tanh) PENTAD_UNARY(erf)

#define PENTAD_BINARY(name)                                                                          \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }                          \
  inline float name##f(float x, float y) { return __builtin_##name##f(x, y); }                       \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
PENTAD_BINARY(copysign) PENTAD_BINARY(fmin) PENTAD_BINARY(fmax) PENTAD_BINARY(fmod) PENTAD_BINARY(pow)
PENTAD_BINARY(atan2)

inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline long long llrint(double x) { return __builtin_llrint(x); }
inline long long llrintf(float x) { return __builtin_llrintf(x); }
inline int __float2int_rn(float x) { return llrintf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isnan(T x) { return x != x; }
template <class T> T abs(T x) { return x > 0 ? x : 0 - x; }

// As on a card, a NaN loses against a number.
template <class A, class B, class T = decltype(A() + B())> T min(A a, B b) { return T(a) < T(b) || b != b ? T(a) : T(b); }
template <class A, class B, class T = decltype(A() + B())> T max(A a, B b) { return T(a) > T(b) || b != b ? T(a) : T(b); }

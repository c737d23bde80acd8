struct Line {
  double slope;
  float offset;
  unsigned len;
};

extern "C" __global__ void __launch_bounds__(256) add_line(double* __restrict__ y, const __grid_constant__ Line line) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < line.len) y[i] += line.slope * i + line.offset;
}

__constant__ unsigned WEIGHTS[3] = {1, 100, 10000};

extern "C" __global__ void name_blocks(unsigned* names, unsigned long long* threads) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  atomicMax(&names[block], blockIdx.x * WEIGHTS[0] + blockIdx.y * WEIGHTS[1] + blockIdx.z * WEIGHTS[2]);
  atomicAdd(threads, 1ull);
}

extern "C" __global__ void exchange(double* out) {
  const unsigned t = threadIdx.x;
  out += 9 * t;
  out[0] = __shfl_sync(FULL_WARP, t + 0.5, 35);
  out[1] = __shfl_up_sync(FULL_WARP, float(t), 3);
  out[2] = __shfl_down_sync(FULL_WARP, (long long)t << 33, 2, 8) >> 33;
  out[3] = __shfl_xor_sync(FULL_WARP, t, 5);
  out[4] = __ballot_sync(FULL_WARP, t % 3 == 0);
  out[5] = __any_sync(FULL_WARP, t == 40) + 2 * __all_sync(FULL_WARP, t < 40);
  if (t % 2) out[6] = __shfl_sync(0xaaaaaaaau, t, 1);
  else out[6] = __shfl_sync(0x55555555u, t, 2);
  out[7] = __syncthreads_count(t % 5 == 0);
  if (t % 32 >= 20) return;
  __syncthreads();
  out[8] = __popc(__ballot_sync(0xfffffu, 1));
}

// Moves each value `turns` places down a ring, through both kinds of shared memory.
extern "C" __global__ void __launch_bounds__(1024) rotate(unsigned* values, unsigned turns, unsigned offset) {
  __shared__ unsigned fixed[1024];
  DYNAMIC_SHARED(unsigned, sized);
  const unsigned t = threadIdx.x;
  unsigned value = values[blockIdx.x * blockDim.x + t];
  for (unsigned turn = 0; turn < turns; turn++) {
    unsigned* ring = turn % 2 ? fixed : sized + offset;
    ring[t] = value;
    __syncthreads();
    value = ring[(t + 1) % blockDim.x];
  }
  values[blockIdx.x * blockDim.x + t] = value;
}

extern "C" __global__ void convert(const f16* halves, float* wide, const float* floats, const double* doubles, f16* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  wide[i] = narrow<float>(widen(load_readonly(halves + i)));
  out[2 * i] = narrow<f16>(widen(load_readonly(floats + i)));
  out[2 * i + 1] = narrow<f16>(widen(load_readonly(doubles + i)));
}

// Tries every significand, each with one of the exponents that `reciprocal` allows.
extern "C" __global__ void count_wrong_reciprocals(unsigned* wrong) {
  for (unsigned i = threadIdx.x; i < 1u << 23; i += blockDim.x) {
    const float x = __uint_as_float((27 + i % 200) << 23 | i);
    if (reciprocal(x) != 1.f / x) atomicAdd(wrong, 1);
  }
}

extern "C" __global__ void words(const unsigned* a, const int* b, const unsigned long long* c, uint4* out) {
  const unsigned x = load_readonly(a);
  out[0] = make_uint4(__popc(x), __ffs(x), __clz(x), __umulhi(x, x));
  out[1] = make_uint4(min(load_readonly(b), 3), max(x, 7u), load_readonly(c) >> 32, __float_as_uint(copysign(rint(2.5f), -1.f)));
}

// Steps and measures a brick from shared memory. bricks.cuh has the layout.

// Staged particles are addressed by 16 × their index. In `double`, z and the type lie in arrays of their own.
struct Staged {
  Vector position;
  unsigned kind;
};

__device__ __forceinline__ void put_staged(int index, const Vector& position, unsigned kind) {
  DYNAMIC_SHARED(unsigned char, memory);
#if SINGLE
  reinterpret_cast<float4*>(memory)[index] = {position.along[0], position.along[1], position.along[2], __uint_as_float(kind)};
#else
  reinterpret_cast<double2*>(memory)[index] = {position.along[0], position.along[1]};
  reinterpret_cast<double*>(memory + 16 * STAGED)[index] = position.along[2];
  if (HAS_TYPES) reinterpret_cast<unsigned short*>(memory + 24 * STAGED)[index] = kind;
#endif
}

__device__ __forceinline__ Staged get_staged(unsigned address) {
#ifdef PENTAD_EMULATOR
  DYNAMIC_SHARED(unsigned char, memory);
  const auto at = [&](unsigned cursor) { return memory + cursor; };
#else
  const auto at = [](unsigned cursor) { return __cvta_shared_to_generic(cursor); };
#endif
#if SINGLE
  const float4 site = *reinterpret_cast<const float4*>(at(address));
  return {{{site.x, site.y, site.z}}, __float_as_uint(site.w)};
#else
  const unsigned start = first_cursor();
  const double2 xy = *reinterpret_cast<const double2*>(at(address));
  const double z = *reinterpret_cast<const double*>(at(address / 2 + (start / 2 + 16 * STAGED)));
  return {{{xy.x, xy.y, z}}, HAS_TYPES ? *reinterpret_cast<const unsigned short*>(at(address / 8 + (start - start / 8 + 24 * STAGED))) : 0u};
#endif
}

// `base` plus the bytes of as many groups as byte U of a word says, in one instruction.
template <int U> __device__ __forceinline__ unsigned add_group(unsigned base, unsigned word) {
#ifdef PENTAD_EMULATOR
  return base + 16 * CLASSES * (word >> 8 * U & 255);
#else
  unsigned sum;
  if constexpr (CLASSES == 8) asm("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(word), "n"(128u << 8 * U), "r"(base));
  else if constexpr (U < 2) asm("dp2a.lo.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(256u << U % 2 * 16), "r"(word), "r"(base));
  else asm("dp2a.hi.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(256u << U % 2 * 16), "r"(word), "r"(base));
  return sum;
#endif
}

__device__ __forceinline__ void prefetch(const void* address) {
#ifndef PENTAD_EMULATOR
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// Keeps the compiler from working a value out again inside a loop.
__device__ __forceinline__ unsigned pinned(unsigned value) {
#ifndef PENTAD_EMULATOR
  asm("" : "+r"(value));
#endif
  return value;
}

// Loads run ahead of their use by a row, so the list has room for BLOCK / 32 more warps than it holds.
template <bool MEASURES> __device__ __forceinline__ void traverse(const World& w, int k, int zone) {
  // Passes alternate in direction, so each begins with what the last has left in the cache.
  const unsigned number = k & 1 ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
  const Brick& brick = bricks_of(w)[number];
  const int lane = threadIdx.x % 32, own = brick.own, first_warp = brick.first_warp;
  const Site centre = brick.centre;
  if (number >= w.control->progress.bricks || !(MEASURES || takes_step(w, k))) return;
  if (SPLIT && zone != WHOLE && bool(brick.is_in_boundary) != (zone == BOUNDARY)) return;
  const View view = at_step(w, k);
  const uint2* rows = rows_of(w, first_warp + threadIdx.x / 32);
  uint2 top = __ldcs(rows), coming = __ldcs(rows + 32);
  stage(w, brick.runs, centre, view.sites, metric_of(w), real(16 * w.grid.list_cutoff), put_staged);
  __syncthreads();

  for (int t = threadIdx.x - lane; t < own; t += BLOCK) {
    const unsigned i = top.x;
    const ListHeader header = {top.y};
    const uint2* row = rows + 64;
    if (lane < 2 * (header.byte_rows() + header.wide_rows() - 1)) prefetch(row - lane + 16 * lane);
    if (!MEASURES && i != NONE) prefetch(view.motions + i);
    const bool goes_on = t + BLOCK < own;
    rows += size_t(BLOCK) * w.list_capacity.rows;
    if (goes_on) top = __ldcs(rows);

    const unsigned window = first_cursor() + 16 * CLASSES * header.window_group();
    const Staged self = get_staged(first_cursor() + 16 * header.staged());
    Sum<MEASURES> sum;
    const auto add_neighbour = [&](unsigned address) {
      const Staged other = get_staged(address);
      Vector d;
      FOR_AXES d.along[axis] = self.position.along[axis] - other.position.along[axis];
      sum.add_pair(w, d, self.kind, other.kind);
    };
    unsigned classes[8];
#pragma unroll
    for (int u = 0; u < 8; u++) classes[u] = pinned(window + 16 * ((u + lane) & 7));
#pragma unroll ROWS_AT_ONCE
    for (int left = header.byte_rows(); left > 0; left -= OCTETS) {
#pragma unroll
      for (int octet = 0; octet < OCTETS; octet++, row += 32) {
        const uint2 groups = coming;
        coming = __ldcs(row);
        // The first prefetch has covered 16 rows.
        if (OCTETS > 1 && left - octet + header.wide_rows() > 17) prefetch(row + 16 * 32);
        const auto add = [&](unsigned address) { add_neighbour(address + 128 * octet); };
        add(add_group<0>(classes[0], groups.x)), add(add_group<1>(classes[1], groups.x));
        add(add_group<2>(classes[2], groups.x)), add(add_group<3>(classes[3], groups.x));
        add(add_group<0>(classes[4], groups.y)), add(add_group<1>(classes[5], groups.y));
        add(add_group<2>(classes[6], groups.y)), add(add_group<3>(classes[7], groups.y));
      }
    }
    Site site{};
    Motion motion{};
    if (!MEASURES && i != NONE) site = fetch(view.sites + i), motion = view.motions[i];
#pragma unroll 1
    for (int left = header.wide_rows(); left > 0; left--, row += 32) {
      const uint2 offsets = coming;
      if (left > 1) coming = __ldcs(row);
      add_neighbour(window + (offsets.x & 0xffff)), add_neighbour(window + (offsets.x >> 16));
      add_neighbour(window + (offsets.y & 0xffff)), add_neighbour(window + (offsets.y >> 16));
    }
    if (goes_on) coming = __ldcs(rows + 32);
    if (i == NONE) continue;
    sum.end_pairs();
    if constexpr (MEASURES) sum.keep(view, i);
    else advance(w, view, k, i, site, motion, sum);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, STEP_BLOCKS) step(const World w, int k, int zone) {
  begin_step(w, k);
  traverse<false>(w, k, zone);
}

extern "C" __global__ void __launch_bounds__(BLOCK, STEP_BLOCKS - 1) measure_pairs(const World w, unsigned always) {
  begin_measuring(w);
  if (always || is_at_stop(w)) traverse<true>(w, 0, WHOLE);
}

// It needs the shared particles marked.
extern "C" __global__ void __launch_bounds__(BLOCK) mark_bricks(const World w) {
  if (!SPLIT || blockIdx.x >= w.control->progress.bricks) return;
  Brick& brick = bricks_of(w)[blockIdx.x];
  const uint2* rows = rows_of(w, brick.first_warp + threadIdx.x / 32);
  bool is_in_boundary = false;
  for (int t = 0; t + threadIdx.x < brick.own; t += BLOCK) is_in_boundary |= w.slots[rows[size_t(t) * w.list_capacity.rows].x];
  is_in_boundary = __syncthreads_or(is_in_boundary);
  if (threadIdx.x == 0) brick.is_in_boundary = is_in_boundary;
}

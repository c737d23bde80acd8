// Small lattices stay in shared memory for a whole segment of sweeps. A block holds SYSTEMS of them, in whole
// overlap groups, and each has THREADS threads that take STRIDE words at a time.

// One lattice's threads, for `take_sweeps`.
struct LatticeThreads {
  unsigned thread;
  bool active;

  template <class Visit> __device__ __forceinline__ void for_own_spans(Visit visit) const {
    constexpr unsigned SPANS = HALF / STRIDE;
#pragma unroll 1
    for (unsigned index = thread; SPANS == THREADS || index < SPANS; index += THREADS) {
      visit(index);
      if (SPANS <= THREADS) break;
    }
  }
  template <class Take> __device__ __forceinline__ void take_phases(unsigned, const Key& key, Address address, Take take) const {
#pragma unroll(SEAMS || SIDE % 2 ? 1 : 2)
    for (unsigned phase = 0; phase < (SIDE % 2 ? 8 : SEAMS ? 4 : 2); phase++) {
      if (!SEAMS && phase & 2) continue;
      for_own_spans([&](unsigned index) {
        const Span span = span_at<STRIDE>(phase & 1, index);
        take(span, phase, Generator<STRIDE>(key, address, span, phase), true);
      });
      barrier();
    }
  }
  __device__ __forceinline__ void barrier() const {
    if (32 % (OVERLAP_GROUP_SIZE * THREADS) == 0) __syncwarp();
    else __syncthreads();
  }
  __device__ __forceinline__ bool has_counts() const { return active; }
};

extern "C" __global__ void __launch_bounds__(SYSTEMS* THREADS) resident(Batch batch, const __grid_constant__ Sweeps segment) {
  DYNAMIC_SHARED(unsigned, shared);
  const unsigned system = SYSTEMS > 1 ? threadIdx.x / THREADS : 0, thread = threadIdx.x - system * THREADS;
  // Threads beyond the last slot repeat its work in their own memory, to be there for the barriers.
  const bool active = SLOTS % SYSTEMS == 0 || blockIdx.x * SYSTEMS + system < SLOTS;
  const unsigned slot = active ? blockIdx.x * SYSTEMS + system : SLOTS - 1;
  unsigned* const lattice = shared + system * WORDS;
  unsigned* const global_spins = spins_of(batch, slot);
  for (unsigned word = 4 * thread; word < WORDS; word += 4 * THREADS)
    *reinterpret_cast<uint4*>(lattice + word) =
        active ? *reinterpret_cast<const uint4*>(global_spins + word) : make_uint4(0, 0, 0, 0);
  take_sweeps<(THREADS < 32 ? THREADS : 32)>(batch, segment, slot, lattice, shared + partner_of(system) * WORDS, 0, segment.sweeps,
                                             LatticeThreads{thread, active});
  for (unsigned word = 4 * thread; active && word < WORDS; word += 4 * THREADS)
    *reinterpret_cast<uint4*>(global_spins + word) = *reinterpret_cast<const uint4*>(lattice + word);
}

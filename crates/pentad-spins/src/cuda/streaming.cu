// Lattices in global memory: a launch for each phase, and a thread for each group of words.

constexpr unsigned SPANS = OWN_ROWS * (WIDTH / 4);

template <bool COUNTED, bool COLUMN> __device__ __forceinline__ void stream(const Batch& batch, const Sweeps& sweep) {
  constexpr unsigned THREADS = COLUMN ? OWN_ROWS : SPANS, BLOCKS = (THREADS + BLOCK - 1) / BLOCK;
  const unsigned slot = SLOTS > 1 ? blockIdx.x / BLOCKS : 0, index = (blockIdx.x - slot * BLOCKS) * BLOCK + threadIdx.x;
  int counts[COUNTS] = {};
  if (THREADS % BLOCK == 0 || index < THREADS) {
    unsigned table[TABLE_WORDS];
    load_table(table_of(batch, sweep.varying, slot), table);
    const Span span = span_at<4>(sweep.phase & 1, COLUMN ? index * (WIDTH / 4) + SIDE / 8 : index);
    update<4>(spins_of(batch, slot), bonds_of(batch, slot), span, COLUMN ? sweep.phase | 4 : sweep.phase & 3, sweep.key,
              address_of(sweep.first, sweep.first_ladder, slot), table, COUNTED, counts);
  }
  if (COUNTED) deposit<UPDATE_COUNTS, 32>(counts, tally_of(batch, sweep.first_measured, slot), true);
}

extern "C" __global__ void __launch_bounds__(BLOCK) plain_phase(Batch batch, const __grid_constant__ Sweeps sweep) {
  stream<false, false>(batch, sweep);
}

extern "C" __global__ void __launch_bounds__(BLOCK) counted_phase(Batch batch, const __grid_constant__ Sweeps sweep) {
  stream<true, false>(batch, sweep);
}

extern "C" __global__ void __launch_bounds__(BLOCK) column_phase(Batch batch, const __grid_constant__ Sweeps sweep) {
  if constexpr (SIDE % 2) sweep.every ? stream<true, true>(batch, sweep) : stream<false, true>(batch, sweep);
}

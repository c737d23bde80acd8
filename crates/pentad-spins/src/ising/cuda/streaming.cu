// Lattices in global memory: a launch for each phase, and a thread for each group of words.

template <bool COUNTED, bool COLUMN> __device__ __forceinline__ void stream(const Batch& batch, const Sweeps& sweep) {
  constexpr bool SLAB = OWN_ROWS < ROWS;
  constexpr unsigned IN_ROW = COLUMN ? 1 : WIDTH / 4;
  const unsigned threads = (SLAB ? sweep.rows : ROWS) * IN_ROW, blocks = (threads + BLOCK - 1) / BLOCK;
  const unsigned slot = SLOTS > 1 ? blockIdx.x / blocks : 0, thread = (blockIdx.x - slot * blocks) * BLOCK + threadIdx.x;
  const unsigned index = SLAB ? sweep.first_row * IN_ROW + thread : thread;
  int counts[COUNTS] = {};
  if ((!SLAB && threads % BLOCK == 0) || thread < threads) {
    unsigned table[TABLE_WORDS];
    load_table(table_of(batch, sweep.varying, slot), table);
    const Span span = span_at<4>(sweep.phase & 1, COLUMN ? index * (WIDTH / 4) + SIDE / 8 : index);
    const unsigned phase = COLUMN ? sweep.phase | 4 : sweep.phase & 3;
    const Generator<4> generator(sweep.key, address_of(sweep.first, sweep.first_replica_id, slot), span, phase);
    update(spins_of(batch, slot), bonds_of(batch, slot), span, phase, generator, table, COUNTED, counts);
  }
  if (COUNTED) add_to_tally<UPDATE_COUNTS, 32>(counts, tally_of(batch, sweep.first_measured, slot), true);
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

// The phases at the ends of odd sides have so few words that a launch for each would cost more than they
// do. Here a block takes them all, for a lattice that lies on one rank. They last as long as one thread does, so that takes one word.
extern "C" __global__ void __launch_bounds__(EDGE_THREADS) edge_phases(Batch batch, const __grid_constant__ Sweeps sweep) {
  if constexpr (SIDE % 2 || SEAMS) {
    // The seams are one row of each layer, and then one layer.
    constexpr unsigned INNER = Fold<0>::LENGTH, ACROSS = Fold<0>::ODD * Fold<1>::LENGTH;
    constexpr unsigned SEAM_ROWS = ACROSS + Fold<1>::ODD * INNER;
    const unsigned slot = blockIdx.x;
    unsigned table[TABLE_WORDS];
    load_table(table_of(batch, sweep.varying, slot), table);
    unsigned* const lattice = spins_of(batch, slot);
    int counts[COUNTS] = {};
#pragma unroll 1
    for (unsigned phase = 2; phase < (SIDE % 2 ? 8 : 4); phase++) {
      const unsigned spans = (phase & 2 ? SEAM_ROWS : ROWS) * (phase & 4 ? 1 : WIDTH);
#pragma unroll 1
      for (unsigned index = threadIdx.x; index < spans; index += EDGE_THREADS) {
        const unsigned listed = phase & 4 ? index : index / WIDTH, word = phase & 4 ? SIDE / 2 : index % WIDTH;
        const unsigned seam = listed + 1 <= ACROSS ? listed * INNER + Fold<0>::LAST - 1 : (Fold<1>::LAST - 1) * INNER + listed - ACROSS;
        // The row on both seams is listed twice.
        if (phase & 2 && Fold<0>::ODD && listed == ACROSS + Fold<0>::LAST - 1) continue;
        const Span span = span_at<1>(phase & 1, (phase & 2 ? seam : listed) * WIDTH + word);
        const Generator<1> generator(sweep.key, address_of(sweep.first, sweep.first_replica_id, slot), span, phase);
        update(lattice, bonds_of(batch, slot), span, phase, generator, table, true, counts);
      }
      __syncthreads();
    }
    if (sweep.every) add_to_tally<UPDATE_COUNTS, 32>(counts, tally_of(batch, sweep.first_measured, slot), true);
  }
}

// Small lattices stay in shared memory for a whole segment of sweeps. A block holds SYSTEMS of them, in whole
// overlap groups, and each has THREADS threads that take STRIDE words at a time.

extern "C" __global__ void __launch_bounds__(SYSTEMS* THREADS) resident(Batch batch, const __grid_constant__ Sweeps segment) {
  DYNAMIC_SHARED(unsigned, shared);
  constexpr unsigned SPANS = HALF / STRIDE, LANES = THREADS < 32 ? THREADS : 32;
  const unsigned system = SYSTEMS > 1 ? threadIdx.x / THREADS : 0, thread = threadIdx.x - system * THREADS;
  // Threads beyond the last slot repeat its work in their own memory, to be there for the barriers.
  const bool active = SLOTS % SYSTEMS == 0 || blockIdx.x * SYSTEMS + system < SLOTS;
  const unsigned slot = active ? blockIdx.x * SYSTEMS + system : SLOTS - 1;
  unsigned* const lattice = shared + system * WORDS;
  unsigned* const global_spins = spins_of(batch, slot);
  const unsigned* const bonds = bonds_of(batch, slot);
  const auto barrier = [] {
    if (32 % (OVERLAP_GROUP_SIZE * THREADS) == 0) __syncwarp();
    else __syncthreads();
  };
  for (unsigned word = 4 * thread; word < WORDS; word += 4 * THREADS)
    *reinterpret_cast<uint4*>(lattice + word) =
        active ? *reinterpret_cast<const uint4*>(global_spins + word) : make_uint4(0, 0, 0, 0);
  unsigned table[TABLE_WORDS];
  load_table(table_of(batch, 0, slot), table);
  barrier();

  unsigned record = 0, measured = segment.first_measured;
  for (unsigned sweep = 0; sweep < segment.sweeps; sweep++) {
    if (segment.varying) load_table(table_of(batch, sweep, slot), table);
    const Address address = address_of(segment.first + sweep, segment.first_replica_id, slot);
    int counts[COUNTS] = {};
#pragma unroll(SEAMS || SIDE % 2 ? 1 : 2)
    for (unsigned phase = 0; phase < (SIDE % 2 ? 8 : SEAMS ? 4 : 2); phase++) {
      if (!SEAMS && phase & 2) continue;
#pragma unroll 1
      for (unsigned index = thread; SPANS == THREADS || index < SPANS; index += THREADS) {
        update<STRIDE>(lattice, bonds, span_at<STRIDE>(phase & 1, index), phase, segment.key, address, table,
                       sweep == measured, counts);
        if (SPANS <= THREADS) break;
      }
      barrier();
    }
    if (sweep != measured) continue;
    if constexpr (!BRIEF) {
#pragma unroll 1
      for (unsigned index = thread; SPANS == THREADS || index < SPANS; index += THREADS) {
#pragma unroll
        for (unsigned parity = 0; parity < 2; parity++)
          tally<STRIDE>(lattice, shared + partner_of(system) * WORDS, bonds, batch.wave, span_at<STRIDE>(parity, index), counts);
        if (SPANS <= THREADS) break;
      }
      barrier();
    }
    add_to_tally<BRIEF ? UPDATE_COUNTS : UPDATE_COUNTS | TALLY_COUNTS, LANES>(counts, tally_of(batch, record++, slot), active);
    measured += segment.every;
  }
  for (unsigned word = 4 * thread; active && word < WORDS; word += 4 * THREADS)
    *reinterpret_cast<uint4*>(global_spins + word) = *reinterpret_cast<const uint4*>(lattice + word);
}

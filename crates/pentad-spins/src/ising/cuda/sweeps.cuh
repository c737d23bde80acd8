// The sweeps of a lattice, or of a tile of it, that lies in shared memory.

// Takes the segment's sweeps from `begin` up to `end`, once the threads have written their words. `Threads` has:
// - `take_phases(sweep, key, address, take)`, which calls `take(span, phase, generator, is_own)` for the thread's spans, with a
//   barrier after each phase. Only its own spans are counted;
// - `for_own_spans(visit)`, which calls `visit(index)` for those;
// - `barrier()`, for the threads that share words;
// - `has_counts()`, whether any of the LANES threads that add their counts together has spans of its own.
template <unsigned LANES, class Words, class Threads>
__device__ __forceinline__ void take_sweeps(const Batch& batch, const Sweeps& segment, unsigned slot, Words lattice, const unsigned* partner,
                                            unsigned begin, unsigned end, const Threads& threads) {
  const unsigned* const bonds = bonds_of(batch, slot);
  unsigned table[TABLE_WORDS];
  load_table(table_of(batch, 0, slot), table);
  unsigned record = begin > segment.first_measured ? (begin - 1 - segment.first_measured) / segment.every + 1 : 0;
  unsigned measured = segment.first_measured + record * segment.every;
  threads.barrier();
#pragma unroll 1
  for (unsigned sweep = begin; sweep < end; sweep++) {
    if (segment.varying) load_table(table_of(batch, sweep, slot), table);
    const Address address = address_of(segment.first + sweep, segment.first_replica_id, slot);
    int counts[COUNTS] = {};
    threads.take_phases(sweep, segment.key, address, [&](const Span& span, unsigned phase, const auto& generator, bool is_own) {
      update(lattice, bonds, span, phase, generator, table, is_own && sweep == measured, counts);
    });
    if (sweep != measured) continue;
    if constexpr (!BRIEF) {
      threads.for_own_spans([&](unsigned index) {
#pragma unroll
        for (unsigned parity = 0; parity < 2; parity++)
          tally<STRIDE>(lattice, partner, bonds, batch.wave, span_at<STRIDE>(parity, index), counts);
      });
      threads.barrier();
    }
    add_to_tally<BRIEF ? UPDATE_COUNTS : UPDATE_COUNTS | TALLY_COUNTS, LANES>(counts, tally_of(batch, record++, slot), threads.has_counts());
    measured += segment.every;
  }
}

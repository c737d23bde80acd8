// A thread's words and their neighbours. `source.rs` puts the constants, the formulas and the structs of `arguments.rs` before this.
// A lattice's `Words` are a pointer, or whatever gives one when a word's index is added to it.

typedef unsigned long long u64;

// W consecutive words of one parity in one row.
struct Span {
  unsigned parity, first, row[2];
};

template <int W> __device__ __forceinline__ void load(const unsigned* from, unsigned* words) {
  if constexpr (W == 4) {
    const uint4 all = *reinterpret_cast<const uint4*>(from);
    words[0] = all.x, words[1] = all.y, words[2] = all.z, words[3] = all.w;
  } else if constexpr (W == 2) {
    const uint2 all = *reinterpret_cast<const uint2*>(from);
    words[0] = all.x, words[1] = all.y;
  } else {
    words[0] = *from;
  }
}

template <int W> __device__ __forceinline__ void store(unsigned* to, const unsigned* words) {
  if constexpr (W == 4) *reinterpret_cast<uint4*>(to) = make_uint4(words[0], words[1], words[2], words[3]);
  else if constexpr (W == 2) *reinterpret_cast<uint2*>(to) = make_uint2(words[0], words[1]);
  else *to = words[0];
}

// Span number `index` of this rank's words of one parity.
template <int W> __device__ __forceinline__ Span span_at(unsigned parity, unsigned index) {
  const unsigned row = index / (WIDTH / W);
  return {parity, index % (WIDTH / W) * W, {row % Fold<0>::LENGTH, FIRST_LAYER + row / Fold<0>::LENGTH}};
}

__device__ __forceinline__ Index row_start(unsigned parity, unsigned place, unsigned layer) {
  return parity * HALF + (Index)(stored_layer(layer) * Fold<0>::LENGTH + place) * WIDTH;
}

__device__ __forceinline__ Index start_of(const Span& span) {
  return row_start(span.parity, span.row[0], span.row[1]) + span.first;
}

// 1 if the span's x are odd.
__device__ __forceinline__ unsigned is_odd(const Span& span) { return (span.parity ^ span.row[0] ^ span.row[1]) & 1; }

// The word of the span's row that holds x. On an even side, the neighbours' parity is known without x.
__device__ __forceinline__ Index neighbour_word(const Span& span, unsigned x) {
  const unsigned parity = SIDE % 2 ? (x ^ span.row[0] ^ span.row[1]) & 1 : span.parity ^ 1;
  return row_start(parity, span.row[0], span.row[1]) + x / 2;
}

template <int A> __device__ __forceinline__ unsigned absent_bits(const Span& span) {
  using F = Fold<A>;
  return F::LAST < F::LENGTH && span.row[A] >= F::LAST ? F::FIRST_BITS << F::SPAN : 0;
}

// The bits of the span's word w that are spins.
__device__ __forceinline__ unsigned spin_bits(const Span& span, int w) {
  const bool padding = SIDE != 2 * WIDTH && 2 * (span.first + w) + is_odd(span) >= SIDE;
  return padding ? 0 : USED_BITS & ~absent_bits<0>(span) & ~absent_bits<1>(span);
}

template <int A> __device__ __forceinline__ unsigned seam_bits(const Span& span) {
  return span.row[A] + 1 == Fold<A>::LAST ? Fold<A>::SEAM_BITS : 0;
}

// The words of the next or the previous sites along the folded axis A.
template <int W, int A, bool FORWARD, class Words>
__device__ __forceinline__ void across(Words lattice, const Span& span, unsigned* words) {
  using F = Fold<A>;
  const auto fetch = [&](unsigned parity, unsigned place, unsigned* into) {
    load<W>(lattice + (row_start(parity, A ? span.row[0] : place, A ? place : span.row[1]) + span.first), into);
  };
  const unsigned place = span.row[A];
  const bool wraps = place == (FORWARD ? F::LENGTH - 1 : 0);
  fetch(span.parity ^ 1, FORWARD ? (wraps ? 0 : place + 1) : (wraps ? F::LENGTH - 1 : place - 1), words);
  if constexpr (F::LAST == F::LENGTH && F::SPAN + F::STRIDE == 32) {
    // Equal strips that fill the word only rotate.
    const unsigned turn = wraps ? F::STRIDE : 0;
#pragma unroll
    for (int w = 0; w < W; w++)
      words[w] = FORWARD ? __funnelshift_r(words[w], words[w], turn) : __funnelshift_l(words[w], words[w], turn);
  } else if constexpr (F::LAST < F::LENGTH || F::STRIDE > 0) {
    // The last strip's end joins the first strip's start. On an odd side they have equal parity.
    const bool joins = FORWARD ? place == F::LAST - 1 : wraps;
    if (!wraps && !joins) return;
    unsigned far[W];
#pragma unroll
    for (int w = 0; w < W; w++) far[w] = words[w];
    if (F::LAST < F::LENGTH && joins) fetch(span.parity ^ 1 ^ F::ODD, FORWARD ? 0 : F::LAST - 1, far);
    const unsigned shift = wraps ? F::STRIDE : 0, bits = !joins ? 0 : FORWARD ? F::FIRST_BITS << F::SPAN : F::FIRST_BITS;
#pragma unroll
    for (int w = 0; w < W; w++)
      words[w] = FORWARD ? by_table<0xca>(bits, far[w] << F::SPAN, words[w] >> shift)
                         : by_table<0xca>(bits, far[w] >> F::SPAN, words[w] << shift);
  }
}

// The neighbours along x: `level` at the same index, which is the previous site where x is odd and the
// next where it is even, and `aside` on the other side. The last site of an odd side has the parity of the first, which
// another thread may be writing. So it gets that neighbour only `with_last_column`.
template <int W, class Words>
__device__ __forceinline__ void beside(Words lattice, const Span& span, bool with_last_column, unsigned* level, unsigned* aside) {
  const unsigned odd = is_odd(span), x = 2 * span.first + odd;
  load<W>(lattice + (row_start(span.parity ^ 1, span.row[0], span.row[1]) + span.first), level);
  const unsigned outer_x = odd ? (x + 2 * W - 1 < SIDE ? x + 2 * W - 1 : 0) : (x ? x : SIDE) - 1;
  const unsigned outer = *(lattice + neighbour_word(span, SIDE == 2 * WIDTH ? outer_x : min(outer_x, SIDE - 1)));
#pragma unroll
  for (int w = 0; w < W; w++)
    aside[w] = odd ? (w + 1 < W ? level[(w + 1) % W] : outer) : (w ? level[(w + W - 1) % W] : outer);
  if constexpr (SIDE % (2 * W) != 0) {
    constexpr unsigned END = (SIDE - 1) / 2;
    if ((SIDE % 2 == 0 || with_last_column) && odd == (SIDE - 1) % 2 && span.first == END - END % W)
      (SIDE % 2 ? level : aside)[END % W] = *(lattice + neighbour_word(span, 0));
  }
}

// The spins' bonds along the folded axis A in one direction, set where they cost energy.
template <int W, int A, bool FORWARD, class Words>
__device__ __forceinline__ void broken_across(Words lattice, const unsigned* bonds, const Span& span,
                                              const unsigned* spins, unsigned* broken) {
  unsigned signs[W];
  across<W, A, FORWARD>(lattice, span, broken);
  if constexpr (GLASS) {
    const unsigned* axis = bonds + (u64)(A + DIMENSIONS - 2) * WORDS;
    if (FORWARD) load<W>(axis + start_of(span), signs);
    else across<W, A, false>(axis, span, signs);
  }
#pragma unroll
  for (int w = 0; w < W; w++) broken[w] ^= spins[w] ^ (GLASS ? signs[w] : SIGN);
}

// The same along x, for the two neighbours of `beside`.
template <int W, class Words>
__device__ __forceinline__ void broken_beside(Words lattice, const unsigned* bonds, const Span& span,
                                              const unsigned* spins, bool with_last_column, unsigned* level, unsigned* aside) {
  unsigned own[W], level_signs[W], aside_signs[W];
  beside<W>(lattice, span, with_last_column, level, aside);
  if constexpr (GLASS) {
    load<W>(bonds + start_of(span), own);
    beside<W>(bonds, span, with_last_column, level_signs, aside_signs);
  }
#pragma unroll
  for (int w = 0; w < W; w++) {
    level[w] ^= spins[w] ^ (!GLASS ? SIGN : is_odd(span) ? level_signs[w] : own[w]);
    aside[w] ^= spins[w] ^ (!GLASS ? SIGN : is_odd(span) ? own[w] : aside_signs[w]);
  }
}

// The counts of a `Tally`, of a thread or a warp.
enum { BROKEN, UP, FLIPS, ORDERED, COSINE, SINE, COUNTS };

// The last three words of a system's counters in one sweep.
struct Address {
  unsigned call, sweep, replica_id;
};

// The calls of the generator for a span in a phase.
template <int W> struct Generator {
  static constexpr int LENGTH = W;
  const Key& key;
  Address address;
  unsigned group, place, first_tie_call;

  __device__ __forceinline__ Generator(const Key& key, Address address, const Span& span, unsigned phase)
      : key(key), address(address),
        group((span.parity * ROWS + span.row[1] * Fold<0>::LENGTH + span.row[0]) * (WIDTH / 4) + span.first / 4),
        place(W == 4 ? 0 : span.first % 4), first_tie_call(SEAMS && phase & 2 ? FIRST_SEAM_TIE_CALL : FIRST_TIE_CALL) {}

  // The eight bit planes of word w.
  __device__ __forceinline__ void planes(int w, unsigned* random) const {
    draw(key, group, address.call + place + w, address.sweep, address.replica_id, random);
    draw(key, group, address.call + place + w + 4, address.sweep, address.replica_id, random + 4);
  }
  // A number for each word, with which a round resolves one of its ties. `random` has room for four.
  __device__ __forceinline__ void ties(unsigned round, unsigned* random) const {
    draw(key, group, address.call + first_tie_call + round, address.sweep, address.replica_id, random);
    if (place & 2) random[0] = random[2], random[1] = random[3];
    if (W == 1 && place & 1) random[0] = random[1];
  }
};

// Updates those of the span's words that belong to the phase, with the numbers of its `Generator`. Bit 1 of `phase` stands
// for the seams, and bit 2 for the last column.
template <class Words, class Numbers>
__device__ __forceinline__ void update(Words lattice, const unsigned* bonds, const Span& span, unsigned phase,
                                       const Numbers& generator, const unsigned* table, bool counted, int* counts) {
  constexpr int W = Numbers::LENGTH;
  const bool on_seam = SEAMS && phase & 2;
  const unsigned in_phase = seam_bits<0>(span) ^ seam_bits<1>(span) ^ (on_seam ? 0 : ~0u);
  if (!in_phase) return;
  // The last column of an odd side is word LAST of one span in each row.
  constexpr int LAST = SIDE / 2 % W;
  const bool in_column = SIDE % 2 && phase & 4, has_column = SIDE % 2 && !is_odd(span) && span.first == SIDE / 2 - LAST;
  if (in_column && !has_column) return;
  unsigned spins[W], broken[6][W] = {}, active[W];
  load<W>(lattice + start_of(span), spins);
  broken_beside<W>(lattice, bonds, span, spins, in_column, broken[0], broken[1]);
  broken_across<W, 1, false>(lattice, bonds, span, spins, broken[2]);
  broken_across<W, 1, true>(lattice, bonds, span, spins, broken[3]);
  if constexpr (DIMENSIONS == 3) {
    broken_across<W, 0, false>(lattice, bonds, span, spins, broken[4]);
    broken_across<W, 0, true>(lattice, bonds, span, spins, broken[5]);
  }
  FlipDecision decisions[W];
#pragma unroll
  for (int w = 0; w < W; w++) {
    const bool last = 2 * (span.first + w) + is_odd(span) == SIDE - 1;
    active[w] = SIDE % 2 && last != ((phase & 4) != 0) ? 0 : spin_bits(span, w) & in_phase;
    unsigned random[8];
    generator.planes(w, random);
    const unsigned own[6] = {broken[0][w], broken[1][w], broken[2][w], broken[3][w], broken[4][w], broken[5][w]};
    compare(spins[w], own, active[w], random, table, decisions[w]);
  }
  for (unsigned round = 0;; round++) {
    unsigned ties = 0, random[4];
#pragma unroll
    for (int w = 0; w < W; w++) ties |= decisions[w].ties;
    if (!ties) break;
    generator.ties(round, random);
#pragma unroll
    for (int w = 0; w < W; w++) resolve_tie(random[w], table, decisions[w]);
  }
#pragma unroll
  for (int w = 0; w < W; w++) spins[w] ^= decisions[w].flips;
  if (has_column && !in_column) {
    // The thread at the row's start reads the last column meanwhile, and only padding follows that.
#pragma unroll
    for (int w = 0; w < W; w++)
      if (w < LAST) *(lattice + (start_of(span) + w)) = spins[w];
  } else {
    store<W>(lattice + start_of(span), spins);
  }
  if (!counted) return;
#pragma unroll
  for (int w = 0; w < W; w++) {
    counts[FLIPS] += __popc(decisions[w].flips);
    if (BRIEF) counts[UP] += __popc(spins[w] & active[w]);
  }
}

// Counts the span's spins and the bonds to their next sites.
template <int W, class Words>
__device__ __forceinline__ void tally(Words lattice, const unsigned* partner, const unsigned* bonds,
                                      const unsigned* wave, const Span& span, int* counts) {
  unsigned spins[W], others[W], broken[4][W] = {}, cosine[W], sine[W];
  load<W>(lattice + start_of(span), spins);
  if constexpr (OVERLAP) load<W>(partner + start_of(span), others);
  broken_beside<W>(lattice, bonds, span, spins, true, broken[0], broken[1]);
  broken_across<W, 1, true>(lattice, bonds, span, spins, broken[2]);
  if constexpr (DIMENSIONS == 3) broken_across<W, 0, true>(lattice, bonds, span, spins, broken[3]);
  load<W>(wave + 2 * is_odd(span) * WIDTH + span.first, cosine);
  load<W>(wave + (2 * is_odd(span) + 1) * WIDTH + span.first, sine);
#pragma unroll
  for (int w = 0; w < W; w++) {
    const unsigned bits = spin_bits(span, w);
    counts[BROKEN] += __popc((is_odd(span) ? broken[1][w] : broken[0][w]) & bits) + __popc(broken[2][w] & bits) +
                      __popc(broken[3][w] & bits);
    counts[UP] += __popc(spins[w] & bits);
    const int ordered = __popc((OVERLAP ? ~(spins[w] ^ others[w]) : STAGGERED && span.parity ? ~spins[w] : spins[w]) & bits);
    counts[ORDERED] += ordered;
    counts[COSINE] += ordered * (int)cosine[w];
    counts[SINE] += ordered * (int)sine[w];
  }
}

// Adds the counts that WHICH has a bit for, summed over each LANES lanes of the warp, to their tally.
template <unsigned WHICH, unsigned LANES>
__device__ __forceinline__ void add_to_tally(const int* counts, u64* tally, bool active) {
  const unsigned lane = threadIdx.x % LANES;
  int own = 0;
#pragma unroll
  for (unsigned count = 0; count < COUNTS; count++) {
    if (!(WHICH >> count & 1)) continue;
    int sum = counts[count];
#if !defined(PENTAD_EMULATOR) && __CUDA_ARCH__ >= 800
    if constexpr (LANES == 32) sum = __reduce_add_sync(FULL_WARP, sum);
    else
#endif
#pragma unroll
      for (unsigned apart = LANES / 2; apart; apart /= 2) sum += __shfl_xor_sync(FULL_WARP, sum, apart);
    if (LANES >= COUNTS) own = lane == count ? sum : own;
    else if (active && lane == 0) atomicAdd(tally + count, (u64)(long long)sum);
  }
  if (LANES >= COUNTS && active && WHICH >> lane & 1) atomicAdd(tally + lane, (u64)(long long)own);
}

// What an update counts, and what a tally adds to that.
constexpr unsigned UPDATE_COUNTS = 1 << FLIPS | (BRIEF ? 1 << UP : 0), TALLY_COUNTS = 63 - (1 << FLIPS);

__device__ __forceinline__ unsigned temperature_index_of(unsigned slot) {
  return slot / OVERLAP_GROUP_SIZE % TEMPERATURE_COUNT;
}

__device__ __forceinline__ unsigned replica_of(unsigned slot) {
  return slot / OVERLAP_GROUP_SIZE / TEMPERATURE_COUNT * OVERLAP_GROUP_SIZE + slot % OVERLAP_GROUP_SIZE;
}

__device__ __forceinline__ unsigned partner_of(unsigned slot) {
  return slot - slot % OVERLAP_GROUP_SIZE + (slot + 1) % OVERLAP_GROUP_SIZE;
}

__device__ __forceinline__ unsigned* spins_of(const Batch& batch, unsigned slot) {
  return batch.spins + (u64)(TEMPERATURE_COUNT > 1 ? batch.storage_indices[slot] : slot) * WORDS;
}

__device__ __forceinline__ const unsigned* bonds_of(const Batch& batch, unsigned slot) {
  return GLASS ? batch.bonds + (u64)(replica_of(slot) / REPLICAS) * DIMENSIONS * WORDS : nullptr;
}

__device__ __forceinline__ u64* tally_of(const Batch& batch, unsigned record, unsigned slot) {
  return batch.tallies + ((u64)record * SLOTS + slot) * COUNTS;
}

__device__ __forceinline__ const unsigned* table_of(const Batch& batch, unsigned control, unsigned slot) {
  return batch.tables + (control * TEMPERATURE_COUNT + temperature_index_of(slot)) * TABLE_WORDS;
}

__device__ __forceinline__ Address address_of(u64 sweep, unsigned first_replica_id, unsigned slot) {
  return {(TEMPERATURE_OFFSET + temperature_index_of(slot)) << 16 | (unsigned)(sweep >> 32) << 8, (unsigned)sweep,
          first_replica_id + replica_of(slot)};
}

__device__ __forceinline__ void load_table(const unsigned* from, unsigned* table) {
#pragma unroll
  for (unsigned word = 0; word < TABLE_WORDS; word += 4) load<4>(from + word, table + word);
}

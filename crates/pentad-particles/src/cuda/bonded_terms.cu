// The bonded terms, indexed by local index. On a single rank they refer to local indices, and lie one after the other.
// Among ranks they refer to global ids, so that they can migrate: each particle has TERM_CAPACITY entries, of which
// those with a role of NONE are unused, and a hash table maps an id to its local index.

__device__ __forceinline__ BondedTerm* bonded_terms_of(const World& w, unsigned local_index) {
  return w.bonded_terms + (SPLIT ? size_t(local_index) * TERM_CAPACITY : w.bonded_term_starts[local_index]);
}

// Loads a term in one instruction, if its size allows that.
__device__ __forceinline__ BondedTerm load(const BondedTerm* term) {
  struct alignas(sizeof(BondedTerm) % 16 ? 4 : 16) Whole { BondedTerm term; };
  return Whole(*reinterpret_cast<const Whole*>(term)).term;
}

// The table has two cells for each particle that there is room for. A cell holds one more than an id, and a local
// index.
__device__ __forceinline__ size_t first_cell(const World& w, unsigned id) { return 2 * size_t(__umulhi(id * 0x9e3779b1u, w.capacity)); }
__device__ __forceinline__ size_t next_cell(const World& w, size_t cell) { return cell + 1 < 2 * size_t(w.capacity) ? cell + 1 : 0; }

// Returns the local index of a bonded term's partner, or NONE.
__device__ __forceinline__ unsigned local_index_of(const World& w, unsigned name) {
  if (!SPLIT) return name;
  for (size_t cell = first_cell(w, name);; cell = next_cell(w, cell)) {
    const uint2 found = w.id_table[cell];
    if (found.x == name + 1) return found.y;
    if (found.x == 0) return NONE;
  }
}

// Fills a table of zeros.
extern "C" __global__ void __launch_bounds__(BLOCK) fill_id_table(const World w) {
  if (!SPLIT || !TERM_CAPACITY || !is_alive(w, thread_number())) return;
  const Label label = before_sort(w).labels[thread_number()];
  size_t cell = first_cell(w, label.id);
  while (atomicCAS(&w.id_table[cell].x, 0u, label.id + 1) != 0) cell = next_cell(w, cell);
  w.id_table[cell].y = label.local_index;
}

// Counts the partners that the rank has no ghost of, once for each bonded term. With `ids`, it lists them too.
extern "C" __global__ void __launch_bounds__(BLOCK) list_missing_partners(const World w, unsigned* count, unsigned* ids) {
  if (!SPLIT || thread_number() >= w.owned) return;
  const auto look_for = [&](unsigned id) {
    if (local_index_of(w, id) != NONE) return;
    const unsigned place = atomicAdd(count, 1u);
    if (ids) ids[place] = id;
  };
  for (int k = 0; k < TERM_CAPACITY; k++) {
    const BondedTerm term = load(bonded_terms_of(w, thread_number()) + k);
    if (term.role == NONE) break;
#pragma unroll
    for (int m = 0; m < PARTNERS; m++) {
      if (m == 0 || term.others[m] != term.others[m - 1]) look_for(term.others[m]);
    }
  }
}

// Replaces ids with their local indices, or with NONE.
extern "C" __global__ void __launch_bounds__(BLOCK) find_local_indices(const World w, unsigned* ids, unsigned count) {
  if (SPLIT && TERM_CAPACITY && thread_number() < count) ids[thread_number()] = local_index_of(w, ids[thread_number()]);
}

// Packs the bonded terms of a range of particles, with their partners as local indices.
extern "C" __global__ void __launch_bounds__(BLOCK) pack_bonded_terms(const World w, BondedTerm* piece, unsigned first, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  for (int k = 0; k < TERM_CAPACITY; k++) {
    BondedTerm term = load(bonded_terms_of(w, first + thread_number()) + k);
#pragma unroll
    for (int m = 0; m < PARTNERS; m++) {
      if (term.role != NONE) term.others[m] = local_index_of(w, term.others[m]);
    }
    piece[size_t(thread_number()) * TERM_CAPACITY + k] = term;
  }
}

// A family's terms as steps read them, with sorted indices. The kth of particle i is at k × count + i, and a partner of
// NONE ends them.
template <int NUMBER> struct Family {
  static constexpr int INDEX = NUMBER, MEMBERS = MEMBERS_OF[NUMBER], MOST = MOST_OF[NUMBER], PLACES = (MEMBERS + 1) / 2;
  // The terms that a step fetches together. So many are marked as ends.
  static constexpr int AT_ONCE = MEMBERS == 2 ? 2 : 1;

  // The tag is the type times PLACES, and the particle's place among the members.
  struct alignas(MEMBERS == 2 ? 8 : 16) Term {
    unsigned others[MEMBERS - 1], tag;
  };

  __device__ __forceinline__ static Term& term(const World& w, unsigned i, size_t k) {
    constexpr size_t BYTES_BEFORE = RESOLVED_BYTES_BEFORE[NUMBER];
    return reinterpret_cast<Term*>(w.resolved_terms + BYTES_BEFORE / 8 * ((w.count + 1) / 2))[k * w.count + i];
  }
};

// Calls `work` with each family that the case has.
template <int NUMBER = 0, class Work> __device__ __forceinline__ void for_families(Work work) {
  if constexpr (NUMBER < FAMILIES) {
    if constexpr (Family<NUMBER>::MOST > 0) work(Family<NUMBER>{});
    for_families<NUMBER + 1>(work);
  }
}

// Turns the partners in each particle's bonded terms into sorted indices.
extern "C" __global__ void __launch_bounds__(BLOCK) resolve_bonded_terms(const World w) {
  const unsigned i = thread_number();
  if (!begin_rebuilding(w) || i >= w.count) return;
  const unsigned local_index = at_step(w, 0).labels[i].local_index;
  const BondedTerm* terms = bonded_terms_of(w, local_index);
  const unsigned most = !SPLIT ? w.bonded_term_starts[local_index + 1] - w.bonded_term_starts[local_index]
                               : local_index < w.owned ? TERM_CAPACITY : 0;
  size_t filled[FAMILIES] = {}, exclusions = 0;
  for (unsigned k = 0; k < most; k++) {
    const BondedTerm term = load(terms + k);
    if (SPLIT && term.role == NONE) break;
    const unsigned first = w.sorted_index[local_index_of(w, term.others[0])];
    if (term.role / ROLE_PLACES == FAMILIES) w.exclusions[exclusions++ * w.count + i] = first;
    for_families([&](auto family) {
      using F = decltype(family);
      if (term.role / ROLE_PLACES != F::INDEX) return;
      typename F::Term resolved{{first}, term.kind * F::PLACES + term.role % ROLE_PLACES};
#pragma unroll
      for (int m = 1; m < F::MEMBERS - 1; m++) resolved.others[m] = w.sorted_index[local_index_of(w, term.others[m])];
      F::term(w, i, filled[F::INDEX]++) = resolved;
    });
  }
  for_families([&](auto family) {
    using F = decltype(family);
    for (size_t k = filled[F::INDEX]; k < F::MOST && k < filled[F::INDEX] + F::AT_ONCE; k++) F::term(w, i, k) = {{NONE}, 0};
  });
  if (exclusions < MOST_EXCLUSIONS) w.exclusions[exclusions * w.count + i] = NONE;
}

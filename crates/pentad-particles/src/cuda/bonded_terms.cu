// The bonded terms, indexed by local index. On a single rank they refer to local indices, and lie one after the other.
// Among ranks they refer to global ids, so that they can migrate: each particle has TERM_CAPACITY entries, of which
// those with a role of NONE are unused, and a hash table maps an id to its local index.

constexpr int TERM_CAPACITY = MOST_BONDS + MOST_ANGLES + MOST_EXCLUSIONS;

__device__ __forceinline__ uint4* bonded_terms_of(const World& w, unsigned local_index) {
  return w.bonded_terms + (SPLIT ? size_t(local_index) * TERM_CAPACITY : w.bonded_term_starts[local_index]);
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
    const uint4 term = bonded_terms_of(w, thread_number())[k];
    if (term.x == NONE) break;
    look_for(term.y);
    if (term.z != term.y) look_for(term.z);
  }
}

// Replaces ids with their local indices, or with NONE.
extern "C" __global__ void __launch_bounds__(BLOCK) find_local_indices(const World w, unsigned* ids, unsigned count) {
  if (SPLIT && TERM_CAPACITY && thread_number() < count) ids[thread_number()] = local_index_of(w, ids[thread_number()]);
}

// Packs the bonded terms of a range of particles, with their partners as local indices.
extern "C" __global__ void __launch_bounds__(BLOCK) pack_bonded_terms(const World w, uint4* piece, unsigned first, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  for (int k = 0; k < TERM_CAPACITY; k++) {
    uint4 term = bonded_terms_of(w, first + thread_number())[k];
    if (term.x != NONE) term = {term.x, local_index_of(w, term.y), local_index_of(w, term.z), term.w};
    piece[size_t(thread_number()) * TERM_CAPACITY + k] = term;
  }
}

// Turns the partners in each particle's bonded terms into sorted indices. Roles are as in `BondedTerm`.
extern "C" __global__ void __launch_bounds__(BLOCK) resolve_bonded_terms(const World w) {
  const unsigned i = thread_number();
  if (!begin_rebuilding(w) || i >= w.count) return;
  const unsigned local_index = at_step(w, 0).labels[i].local_index;
  const uint4* terms = bonded_terms_of(w, local_index);
  const unsigned most = !SPLIT ? w.bonded_term_starts[local_index + 1] - w.bonded_term_starts[local_index]
                               : local_index < w.owned ? TERM_CAPACITY : 0;
  size_t bonds = 0, angles = 0, exclusions = 0;
  for (unsigned k = 0; k < most; k++) {
    const uint4 term = terms[k];
    if (SPLIT && term.x == NONE) break;
    const unsigned role = term.x, near = w.sorted_index[local_index_of(w, term.y)];
    if (role == 0) w.bonds[bonds++ * w.count + i] = {near, term.w};
    else if (role == 3) w.exclusions[exclusions++ * w.count + i] = near;
    else w.angles[angles++ * w.count + i] = {near, w.sorted_index[local_index_of(w, term.z)], term.w, role == 2};
  }
  for (; bonds < MOST_BONDS; bonds++) w.bonds[bonds * w.count + i] = {NONE, 0};
  if (angles < MOST_ANGLES) w.angles[angles * w.count + i] = {NONE, 0, 0, 0};
  if (exclusions < MOST_EXCLUSIONS) w.exclusions[exclusions * w.count + i] = NONE;
}

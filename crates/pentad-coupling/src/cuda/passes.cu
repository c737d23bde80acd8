// The passes of `Engine`, with a thread for each particle, entry or cell. Sums are added as whole numbers.
//
// A cell that one particle has to itself needs no sums, as its share is all its mass and its noise cancels. Among ranks, and
// wherever a second mark has arrived, a cell is shared.

// The bit of an entry whose cell is shared.
constexpr unsigned SHARED = 1u << 31;

INLINE size_t thread_number() { return size_t(blockIdx.x) * BLOCK + threadIdx.x; }

INLINE Four<long long>* sums_of(const World& w) { return reinterpret_cast<Four<long long>*>(w.sums); }

template <bool IS_FLOW> INLINE const List& list_of(const World& w) { return IS_FLOW ? w.flow : w.fluxes; }

INLINE bool is_shared(const World& w, unsigned place) { return SPLIT || load_readonly(w.shared + place / 32) >> place % 32 & 1; }

// Adds to the sums of an entry, or sets them if it is not shared. It may be NONE. The whole warp must call it: four lanes write
// the numbers of each lane, so that they go to memory together.
INLINE void add(const World& w, unsigned entry, const double* parts) {
  __shared__ Four<long long> wholes[BLOCK];
  if (!__any_sync(FULL_WARP, entry != NONE)) return;
  wholes[threadIdx.x] = {llrint(parts[0]), llrint(parts[1]), llrint(parts[2]), llrint(parts[3])};
  __syncwarp();
  const unsigned lane = threadIdx.x % 32, part = lane % 4;
  UNROLLED for (int round = 0; round < 4; round++) {
    const unsigned giver = 8 * round + lane / 4, target = __shfl_sync(FULL_WARP, entry, giver);
    const long long whole = wholes[threadIdx.x - lane + giver].at[part];
    if (!(target & SHARED)) w.sums[4 * size_t(target) + part] = whole;
    else if (target != NONE && whole != 0) atomicAdd(w.sums + 4 * size_t(target - SHARED) + part, (unsigned long long)whole);
  }
  __syncwarp();
}

// Finds this thread's particle in the middle of its step.
INLINE bool find_particle(const World& w, const Batch& batch, Kinematics& record, Walker& walker) {
  if (thread_number() >= batch.len) return false;
  record = batch.records[thread_number()];
  return go_midway(w, record, walker);
}

// Draw 0 gives a particle's normal deviates. Draw 1 gives a word for each axis, with a bit for each cell of its stencil.
INLINE void draw_words(const World& w, const Batch& batch, unsigned id, unsigned number, unsigned* words) {
  if (NOISE) draw(w.grid.key, id, unsigned(batch.counter), unsigned(batch.counter >> 32), number, words);
}

INLINE void signs_of(const Stencil& stencil, int cell, const unsigned* words, double* signs) {
  UNROLLED for (int axis = 0; axis < 3; axis++) signs[axis] = words[axis] >> sum_over_axes(stencil.bit_numbers, cell) & 1 ? 1 : -1;
}

// The stencil of a particle, with the entry of each cell that it touches. One that is not sound touches none.
INLINE Stencil find_entries(const World& w, const Walker& walker, bool is_sound, unsigned* entries) {
  const Stencil stencil = is_sound ? stencil_of(w, walker) : Stencil{};
  FOR_CELLS {
    const unsigned place = place_of(stencil, cell), entry = entry_in(groups_of(w.flow), place) | (is_shared(w, place) ? SHARED : 0);
    entries[cell] = touches(stencil, cell) ? entry : NONE;
  }
  return stencil;
}

template <bool IS_FLOW> INLINE void mark_cells(const World& w, unsigned group, unsigned bits) {
  unsigned* marks = list_of<IS_FLOW>(w).groups + 2 * size_t(group);
  if (bits == 0 || (bits & ~__ldcg(IS_FLOW ? w.shared + group : marks)) == 0) return;
  const unsigned again = atomicOr(marks, bits) & bits;
  if (IS_FLOW && !SPLIT && again) atomicOr(w.shared + group, again);
}

// Marks the cells of a stencil that `is_read`. Those of a row mostly lie in one group.
template <bool IS_FLOW, class Test> INLINE void mark_rows(const World& w, const unsigned (&offsets)[3][3], Test is_read) {
  UNROLLED for (int first = 0; first < STENCIL; first += POINTS) {
    unsigned group = sum_over_axes(offsets, first) / 32, bits = 0;
    UNROLLED for (int cell = first; cell < first + POINTS; cell++) {
      const unsigned place = sum_over_axes(offsets, cell), bit = unsigned(is_read(cell)) << place % 32;
      if (place / 32 == group && !(bits & bit)) bits |= bit;
      else mark_cells<IS_FLOW>(w, place / 32, bit);
    }
    mark_cells<IS_FLOW>(w, group, bits);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) mark(const World w, const Batch batch) {
  Kinematics record;
  Walker walker;
  if (!find_particle(w, batch, record, walker)) return;
  if (ACTS_ON_FLUID) {
    const Stencil stencil = stencil_of(w, walker);
    mark_rows<true>(w, stencil.offsets, [&](int cell) { return touches(stencil, cell); });
    if (!RECONSTRUCTS || nearness(w, stencil) == 0) return;
  }
  mark_rows<false>(w, neighbourhood_of(w.grid, walker).offsets, [](int cell) { return FLUX_CELLS >> cell & 1; });
}

// A warp takes the room for 32 groups in the list all at once, and then lists one after the other.
template <bool IS_FLOW> INLINE void list_cells(const World& w, const unsigned groups) {
  const List& list = list_of<IS_FLOW>(w);
  const unsigned group = thread_number(), lane = threadIdx.x % 32;
  const unsigned marks = group < groups ? list.groups[2 * size_t(group)] : 0;
  const unsigned shared = !IS_FLOW || !marks ? 0 : SPLIT ? marks : w.shared[group];
  unsigned end = __popc(marks);
  UNROLLED for (int distance = 1; distance < 32; distance *= 2) {
    const unsigned before = __shfl_up_sync(FULL_WARP, end, distance);
    end += lane >= distance ? before : 0;
  }
  const unsigned room = lane == 31 && end > 0 ? atomicAdd(list.len, end) : 0, first = __shfl_sync(FULL_WARP, room, 31) + end - __popc(marks);
  if (marks) list.groups[2 * size_t(group) + 1] = first;
  for (unsigned left = __ballot_sync(FULL_WARP, marks); left; left &= left - 1) {
    const int holder = __ffs(left) - 1;
    const unsigned bits = __shfl_sync(FULL_WARP, marks, holder), shared_bits = __shfl_sync(FULL_WARP, shared, holder);
    const unsigned entry = __shfl_sync(FULL_WARP, first, holder) + __popc(bits & ((1u << lane) - 1));
    if (!(bits >> lane & 1)) continue;
    if (shared_bits >> lane & 1) sums_of(w)[entry] = {};
    unsigned rest = 32 * (group - lane + holder) + lane, owned = SPLIT ? 0 : rest, stride = 1;
    bool is_owned = true;
    if (SPLIT) FOR_AXES {
      const unsigned index = rest % w.grid.size[axis] - w.grid.owned_start[axis];
      is_owned &= index < unsigned(w.grid.owned_size[axis]);
      owned += index * stride, stride *= w.grid.owned_size[axis], rest /= w.grid.size[axis];
    }
    list.cells[entry] = is_owned ? owned : NONE;
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) list_flow(const World w, const unsigned groups) {
  if (ACTS_ON_FLUID) list_cells<true>(w, groups);
}

extern "C" __global__ void __launch_bounds__(BLOCK) list_fluxes(const World w, const unsigned groups) {
  if (RECONSTRUCTS) list_cells<false>(w, groups);
}

extern "C" __global__ void __launch_bounds__(BLOCK, 3) deposit(const World w, const Batch batch) {
  if (!ACTS_ON_FLUID) return;
  Kinematics record{};
  Walker walker{};
  unsigned words[4] = {}, entries[STENCIL];
  const Stencil stencil = find_entries(w, walker, find_particle(w, batch, record, walker), entries);
  draw_words(w, batch, record.id, 1, words);
  FOR_CELLS {
    double signs[3], parts[4];
    signs_of(stencil, cell, words, signs);
    formula::deposit(weight_of(stencil, cell), signs, parts);
    UNROLLED for (int part = 1 + NOISE * DIMENSIONS; part < 4; part++) parts[part] = 0;
    add(w, entries[cell] & SHARED ? entries[cell] : NONE, parts);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) share(const World w) {
  const size_t entry = thread_number();
  if (entry >= *w.flow.len || !is_shared(w, w.flow.cells[entry])) return;
  const Four<long long> whole = sums_of(w)[entry];
  Four<double> values = values_of(w.flow)[entry];
  double sums[4];
  UNROLLED for (int part = 0; part < 4; part++) sums[part] = whole.at[part];
  formula::share(sums, w.grid.temperature, values.at);
  sums_of(w)[entry] = {}, values_of(w.flow)[entry] = values;
}

// The fluid's inverse mass and its velocity at a particle. The cells of a row are requested together.
INLINE void interpolate(const World& w, const Stencil& stencil, const unsigned* entries, const unsigned* words, double* seen) {
  UNROLLED for (int first = 0; first < STENCIL; first += POINTS) {
    Four<double> row[POINTS] = {};
    UNROLLED for (int point = 0; point < POINTS; point++) {
      if (entries[first + point] != NONE) row[point] = values_of(w.flow)[entries[first + point] & ~SHARED];
    }
    UNROLLED for (int point = 0; point < POINTS; point++) {
      double signs[3];
      const double weight = weight_of(stencil, first + point);
      signs_of(stencil, first + point, words, signs);
      if (entries[first + point] & SHARED) formula::gather(weight, row[point].at, signs, w.grid.temperature, seen);
      else formula::gather_unshared(weight, row[point].at, seen);
    }
  }
  if (DIMENSIONS == 2) seen[3] = 0;
}

// Replaces the velocity that `interpolate` has given by that of the mean flow.
INLINE void interpolate_mean_flow(const World& w, const Stencil& stencil, const unsigned* entries, double* seen) {
  FOR_AXES seen[1 + axis] = stencil.of_faces[axis];
  FOR_CELLS {
    if (entries[cell] != NONE) formula::gather_unshared(weight_of(stencil, cell), w.mean_flow + 4 * size_t(entries[cell] & ~SHARED), seen);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, 3) respond(const World w, const Batch batch) {
  Kinematics record{};
  Walker walker{};
  unsigned words[4] = {}, entries[STENCIL];
  bool is_moved = find_particle(w, batch, record, walker);
  const Stencil stencil = ACTS_ON_FLUID ? find_entries(w, walker, is_moved, entries) : Stencil{};
  double seen[4] = {0, stencil.of_faces[0], stencil.of_faces[1], stencil.of_faces[2]}, noise[3] = {}, drift[3], impulse[3] = {};
  if (is_moved) {
    draw_words(w, batch, record.id, 1, words);
    if (ACTS_ON_FLUID) interpolate(w, stencil, entries, words, seen);
    else reconstruct(w, walker, seen + 1);
    if (NOISE) {
      float normals[3];
      draw_words(w, batch, record.id, 0, words);
      formula::normals(words, normals);
      FOR_AXES noise[axis] = sqrt(w.grid.temperature) * normals[axis];
    }
    formula::respond(w.coefficients[record.kind], w.grid.mass / record.mass, seen, noise, walker.velocity, drift, impulse);
    // Near walls a particle follows the reconstructed flow. The second half of its step makes up for the first too.
    if (const double share = ACTS_ON_FLUID && RECONSTRUCTS ? nearness(w, stencil) : 0) {
      double flow[3];
      reconstruct(w, walker, flow);
      if (MEAN_FLOW) interpolate_mean_flow(w, stencil, entries, seen);
      FOR_AXES drift[axis] += 2 * share * (flow[axis] - seen[1 + axis]);
    }
    is_moved = is_slow(w.grid, drift);
    if (OUTLETS && is_moved && meet_outlets(w, walker, drift)) FOR_AXES impulse[axis] = 0;
  }
  if (is_moved) {
    half_step(w, walker, drift);
    FOR_AXES {
      batch.records[thread_number()].position[axis] = walker.displacement[axis] * w.grid.spacing;
      batch.records[thread_number()].velocity[axis] = walker.velocity[axis] * w.grid.speed;
    }
  } else if (thread_number() < batch.len) {
    batch.records[thread_number()].position[0] = __longlong_as_double(0x7ff8000000000000ll);
  }
  if (ACTS_ON_FLUID) FOR_CELLS {
    double parts[4] = {};
    FOR_AXES parts[1 + axis] = is_moved ? weight_of(stencil, cell) * MOMENTUM_UNIT * impulse[axis] : 0;
    add(w, entries[cell], parts);
  }
}

// Packs or unpacks the content of a region of the block.
template <bool IS_FLOW> INLINE void transfer(const World& w, const Message& message) {
  const List& list = list_of<IS_FLOW>(w);
  size_t rest = thread_number(), cell = 0, stride = 1;
  UNROLLED for (int axis = 0; axis < 3; axis++) {
    cell += (message.start[axis] + rest % message.size[axis]) * stride;
    rest /= message.size[axis], stride *= w.grid.size[axis];
  }
  if (rest > 0) return;
  if (message.content == MARKS) {
    if (message.is_incoming) mark_cells<IS_FLOW>(w, cell / 32, unsigned(message.words[thread_number()]) << cell % 32);
    else message.words[thread_number()] = list.groups[2 * (cell / 32)] >> cell % 32 & 1;
    return;
  }
  const unsigned entry = entry_in(groups_of(list), cell);
  unsigned long long *words = message.words + 4 * thread_number(), *listed = message.content == SUMS ? w.sums : (unsigned long long*)list.values;
  UNROLLED for (int part = 0; part < 4; part++) {
    const size_t at = 4 * size_t(entry) + part;
    if (!message.is_incoming) words[part] = entry == NONE ? 0 : listed[at];
    else if (entry != NONE) listed[at] = words[part] + (message.content == SUMS ? listed[at] : 0);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) transfer_flow(const World w, const Message message) {
  if (ACTS_ON_FLUID && SPLIT) transfer<true>(w, message);
}

extern "C" __global__ void __launch_bounds__(BLOCK) transfer_fluxes(const World w, const Message message) {
  if (RECONSTRUCTS && SPLIT) transfer<false>(w, message);
}

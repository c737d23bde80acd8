// The passes of `Engine`, with a thread for each particle, entry or cell. Sums are added as whole numbers.

INLINE size_t thread_number() { return size_t(blockIdx.x) * BLOCK + threadIdx.x; }

INLINE void add(const World& w, unsigned entry, int part, double value) {
  atomicAdd(w.sums + 4 * size_t(entry) + part, (unsigned long long)llrint(value));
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

INLINE unsigned entry_of(const World& w, const Stencil& stencil, int cell) { return w.places[place_of(stencil, cell)] - 1; }

extern "C" __global__ void __launch_bounds__(BLOCK) mark(const World w, const Batch batch) {
  Kinematics record;
  Walker walker;
  if (!find_particle(w, batch, record, walker)) return;
  const Stencil stencil = stencil_of(w, walker);
  FOR_CELLS if (touches(stencil, cell)) atomicOr(w.places + place_of(stencil, cell), 1u);
}

// A warp lists the marks of 32 × ROUNDS consecutive cells, and a block takes its room in the list all at once.
extern "C" __global__ void __launch_bounds__(BLOCK) list(const World w, const unsigned cells) {
  __shared__ unsigned in_block, first_of_block;
  const unsigned lane = threadIdx.x % 32;
  const size_t first_cell = (thread_number() - lane) * ROUNDS + lane;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  unsigned marks[ROUNDS], count = 0, first = 0;
  UNROLLED for (int round = 0; round < ROUNDS; round++) marks[round] = first_cell + 32 * round < cells ? w.places[first_cell + 32 * round] : 0;
  UNROLLED for (int round = 0; round < ROUNDS; round++) {
    marks[round] = __ballot_sync(FULL_WARP, marks[round] != 0);
    count += __popc(marks[round]);
  }
  if (lane == 0) first = atomicAdd(&in_block, count);
  __syncthreads();
  if (threadIdx.x == 0) first_of_block = in_block ? atomicAdd(w.len, in_block) : 0;
  __syncthreads();
  first = first_of_block + __shfl_sync(FULL_WARP, first, 0);
  UNROLLED for (int round = 0; round < ROUNDS; round++) {
    if (marks[round] >> lane & 1) {
      const unsigned entry = first + __popc(marks[round] & ((1u << lane) - 1));
      unsigned rest = first_cell + 32 * round, owned = 0, stride = 1;
      bool is_owned = true;
      w.places[rest] = entry + 1;
      FOR_AXES {
        const unsigned index = rest % w.grid.size[axis] - w.grid.owned_start[axis];
        is_owned &= index < unsigned(w.grid.owned_size[axis]);
        owned += index * stride, stride *= w.grid.owned_size[axis], rest /= w.grid.size[axis];
      }
      w.cells[entry] = is_owned ? owned : NONE;
      if (ACTS_ON_FLUID) UNROLLED for (int part = 0; part < 4; part++) w.sums[4 * size_t(entry) + part] = 0;
    }
    first += __popc(marks[round]);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) deposit(const World w, const Batch batch) {
  Kinematics record;
  Walker walker;
  if (!find_particle(w, batch, record, walker)) return;
  const Stencil stencil = stencil_of(w, walker);
  unsigned words[4] = {};
  draw_words(w, batch, record.id, 1, words);
  FOR_CELLS if (touches(stencil, cell)) {
    double signs[3], parts[4];
    signs_of(stencil, cell, words, signs);
    formula::deposit(weight_of(stencil, cell), signs, parts);
    const unsigned entry = entry_of(w, stencil, cell);
    UNROLLED for (int part = 0; part <= (NOISE ? DIMENSIONS : 0); part++) add(w, entry, part, parts[part]);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) share(const World w) {
  if (thread_number() >= *w.len) return;
  unsigned long long* whole = w.sums + 4 * thread_number();
  double sums[4];
  UNROLLED for (int part = 0; part < 4; part++) sums[part] = (long long)whole[part], whole[part] = 0;
  formula::share(sums, w.grid.temperature, w.values + 4 * thread_number());
}

extern "C" __global__ void __launch_bounds__(BLOCK) respond(const World w, const Batch batch) {
  if (thread_number() >= batch.len) return;
  Kinematics record, &out = batch.records[thread_number()];
  Walker walker;
  const bool is_sound = find_particle(w, batch, record, walker);
  out.position[0] = __longlong_as_double(0x7ff8000000000000ll);
  if (!is_sound) return;
  const Stencil stencil = stencil_of(w, walker);
  unsigned words[4] = {}, entries[STENCIL];
  draw_words(w, batch, record.id, 1, words);
  double seen[4] = {0, stencil.of_faces[0], stencil.of_faces[1], stencil.of_faces[2]}, noise[3] = {}, drift[3], impulse[3];
  FOR_CELLS if (touches(stencil, cell)) {
    double signs[3];
    signs_of(stencil, cell, words, signs);
    entries[cell] = entry_of(w, stencil, cell);
    formula::gather(weight_of(stencil, cell), w.values + 4 * size_t(entries[cell]), signs, w.grid.temperature, seen);
  }
  if (NOISE) {
    float normals[3];
    draw_words(w, batch, record.id, 0, words);
    formula::normals(words, normals);
    FOR_AXES noise[axis] = sqrt(w.grid.temperature) * normals[axis];
  }
  if (DIMENSIONS == 2) seen[3] = 0;
  formula::respond(w.coefficients[record.kind], w.grid.mass / record.mass, seen, noise, walker.velocity, drift, impulse);
  if (!is_slow(w.grid, drift)) return;
  FOR_CELLS if (ACTS_ON_FLUID && touches(stencil, cell)) {
    FOR_AXES add(w, entries[cell], 1 + axis, weight_of(stencil, cell) * MOMENTUM_UNIT * impulse[axis]);
  }
  half_step(w, walker, drift);
  FOR_AXES {
    out.position[axis] = walker.displacement[axis] * w.grid.spacing;
    out.velocity[axis] = walker.velocity[axis] * w.grid.speed;
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) total_impulses(const World w) {
  if (thread_number() < 4 * size_t(*w.len)) w.values[thread_number()] = (long long)w.sums[thread_number()] / MOMENTUM_UNIT;
}

// Packs or unpacks the content of a region of the block.
extern "C" __global__ void __launch_bounds__(BLOCK) transfer(const World w, const Message message) {
  size_t rest = thread_number(), cell = 0, stride = 1;
  UNROLLED for (int axis = 0; axis < 3; axis++) {
    cell += (message.start[axis] + rest % message.size[axis]) * stride;
    rest /= message.size[axis], stride *= w.grid.size[axis];
  }
  if (rest > 0) return;
  const unsigned place = w.places[cell];
  if (message.content == MARKS) {
    if (message.is_incoming) w.places[cell] = place | unsigned(message.words[thread_number()]);
    else message.words[thread_number()] = place;
    return;
  }
  unsigned long long *words = message.words + 4 * thread_number(), *listed = message.content == SUMS ? w.sums : (unsigned long long*)w.values;
  UNROLLED for (int part = 0; part < 4; part++) {
    const size_t at = 4 * size_t(place - 1) + part;
    if (!message.is_incoming) words[part] = place ? listed[at] : 0;
    else if (place) listed[at] = words[part] + (message.content == SUMS ? listed[at] : 0);
  }
}

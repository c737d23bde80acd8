// Particles that change rank, and the ghosts of a new list.

// Some blocks along each axis, which may go around the box.
struct Receivers {
  int first[3], span[3];

  __device__ __forceinline__ int count() const { return span[0] * span[1] * span[2]; }

  __device__ __forceinline__ unsigned rank(const Blocks& blocks, int k) const {
    unsigned rank = 0, stride = 1;
    FOR_AXES {
      const int parts = blocks.parts[axis];
      rank += stride * (((first[axis] + k % span[axis]) % parts + parts) % parts);
      k /= span[axis];
      stride *= parts;
    }
    return rank;
  }
};

// As `Blocks::near` for an entry, or as `Blocks::owner` if the width is 0.
__device__ __forceinline__ Receivers receivers_of(const World& w, const Blocks& blocks, double width, const Site& site, const Label& label) {
  Receivers receivers{{}, {1, 1, 1}};
  FOR_AXES {
    const int parts = blocks.parts[axis];
    if (parts == 1) continue;
    exact inside = exact_of(site, label, axis);
    wrap(w, inside, axis);
    const double x = length_of(w, inside, axis);
    int low = floor((x - 1.001 * width) * blocks.density[axis]), high = floor((x + 1.001 * width) * blocks.density[axis]);
    if (width == 0 || !is_periodic(axis)) {
      low = min(max(low, 0), parts - 1);
      high = min(max(high, 0), parts - 1);
    }
    receivers.first[axis] = low;
    receivers.span[axis] = min(high + 1 - low, parts);
  }
  return receivers;
}

// Counts the rank's own particles for each other rank that is to get them. With `local_indices`, the counts start as
// the places of the ranks' lists, which are filled. A warp's particles for one rank stay together and in order.
extern "C" __global__ void __launch_bounds__(BLOCK)
list_for_ranks(const World w, const Blocks blocks, double width, unsigned* counts, unsigned* local_indices) {
  if (!SPLIT) return;
  const View view = before_sort(w);
  const unsigned i = thread_number(), lane = threadIdx.x % 32;
  const unsigned local_index = i < w.entries ? view.labels[i].local_index : NONE;
  Receivers receivers{};
  if (local_index < w.owned) receivers = receivers_of(w, blocks, width, view.sites[i], view.labels[i]);
  int k = 0;
  const auto next = [&] {
    while (k < receivers.count()) {
      const unsigned rank = receivers.rank(blocks, k++);
      if (rank != blocks.own) return rank;
    }
    return NONE;
  };
  unsigned rank = next();
  while (const unsigned waiting = __ballot_sync(FULL_WARP, rank != NONE)) {
    const unsigned leader = __ffs(waiting) - 1, served = __shfl_sync(FULL_WARP, rank, leader);
    const unsigned group = __ballot_sync(FULL_WARP, rank == served);
    const unsigned first = __shfl_sync(FULL_WARP, lane == leader ? atomicAdd(counts + served, unsigned(__popc(group))) : 0u, leader);
    if (rank != served) continue;
    if (local_indices) local_indices[first + __popc(group & ((1u << lane) - 1))] = local_index;
    rank = next();
  }
}

// A particle that changes rank is sent with its bonded terms, in whole doubles.
__device__ __forceinline__ Particle* record_of(double* message, unsigned k) {
  return reinterpret_cast<Particle*>(message + size_t(k) * ((sizeof(Particle) + TERM_CAPACITY * sizeof(BondedTerm) + 7) / 8));
}

extern "C" __global__ void __launch_bounds__(BLOCK)
pack_migrants(const World w, double* message, const unsigned* local_indices, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const unsigned local_index = local_indices[thread_number()];
  Particle particle = state_of(w, local_index);
  FOR_AXES particle.reference_position[axis] = particle.position[axis];
  Particle* record = record_of(message, thread_number());
  *record = particle;
  for (int k = 0; k < TERM_CAPACITY; k++) reinterpret_cast<BondedTerm*>(record + 1)[k] = bonded_terms_of(w, local_index)[k];
}

extern "C" __global__ void __launch_bounds__(BLOCK)
unpack_migrants(const World w, double* message, const unsigned* local_indices, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const unsigned local_index = local_indices[thread_number()];
  const Particle* record = record_of(message, thread_number());
  insert_particle(w, *record, local_index);
  for (int k = 0; k < TERM_CAPACITY; k++) bonded_terms_of(w, local_index)[k] = reinterpret_cast<const BondedTerm*>(record + 1)[k];
}

// Moves some particles to the local indices of others, which have left.
extern "C" __global__ void __launch_bounds__(BLOCK)
reindex(const World w, const unsigned* vacant, const unsigned* local_indices, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const unsigned from = local_indices[thread_number()], to = vacant[thread_number()];
  const unsigned staying = w.sorted_index[from], gone = w.sorted_index[to];
  Label* labels = before_sort(w).labels;
  labels[staying].local_index = to;
  labels[gone].local_index = from;
  w.sorted_index[to] = staying;
  w.sorted_index[from] = gone;
  w.unwrapped_paths[to] = w.unwrapped_paths[from];
  double properties[PROPERTIES];
  get_properties(w, from, properties);
  put_properties(w, to, properties);
  for (int k = 0; k < TERM_CAPACITY; k++) bonded_terms_of(w, to)[k] = bonded_terms_of(w, from)[k];
}

extern "C" __global__ void __launch_bounds__(BLOCK)
pack_ghosts(const World w, Ghost* message, const unsigned* local_indices, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const Particle particle = state_of(w, local_indices[thread_number()]);
  message[thread_number()] = {{particle.position[0], particle.position[1], particle.position[2]}, {}, particle.id, particle.kind};
  get_properties(w, local_indices[thread_number()], message[thread_number()].properties);
}

extern "C" __global__ void __launch_bounds__(BLOCK) unpack_ghosts(const World w, const Ghost* message, unsigned first, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const Ghost ghost = message[thread_number()];
  Particle particle{};
  FOR_AXES particle.reference_position[axis] = ghost.position[axis];
  for (int k = 0; k < PROPERTIES; k++) particle.properties[k] = ghost.properties[k];
  particle.id = ghost.id;
  particle.kind = ghost.kind;
  insert_particle(w, particle, first + thread_number());
}

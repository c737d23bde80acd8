// Particles that change rank, and the ghosts of a new list.

// It mirrors `Blocks` in blocks.rs.
struct Blocks {
  double density[3];
  long long parts[3];
  unsigned periodic[3], own;
};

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

// Counts the rank's own particles for each other rank that is to get them. With `homes`, the counts start as the
// places of the ranks' lists, which are filled. A warp's particles for one rank stay together and in order.
extern "C" __global__ void __launch_bounds__(BLOCK) list_for_ranks(const World w, const Blocks blocks, double width, unsigned* counts, unsigned* homes) {
  if (!SPLIT) return;
  const View view = before_sort(w);
  const unsigned i = thread_number(), lane = threadIdx.x % 32;
  const unsigned home = i < w.entries ? view.labels[i].home : NONE;
  Receivers receivers{};
  if (home < w.owned) receivers = receivers_of(w, blocks, width, view.sites[i], view.labels[i]);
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
    if (homes) homes[first + __popc(group & ((1u << lane) - 1))] = home;
    rank = next();
  }
}

// A particle that changes rank takes its links along.
__device__ __forceinline__ uint4* record_of(uint4* message, unsigned k) {
  return message + size_t(k) * (sizeof(Particle) / sizeof(uint4) + LINKS);
}

extern "C" __global__ void __launch_bounds__(BLOCK) hand_out_leavers(const World w, uint4* message, const unsigned* homes, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const unsigned home = homes[thread_number()];
  Particle particle = state_of(w, home);
  FOR_AXES particle.anchor[axis] = particle.position[axis];
  Particle* record = reinterpret_cast<Particle*>(record_of(message, thread_number()));
  *record = particle;
  for (int k = 0; k < LINKS; k++) reinterpret_cast<uint4*>(record + 1)[k] = links_of(w, home)[k];
}

extern "C" __global__ void __launch_bounds__(BLOCK) take_arrivals(const World w, uint4* message, const unsigned* homes, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const unsigned home = homes[thread_number()];
  const Particle* record = reinterpret_cast<const Particle*>(record_of(message, thread_number()));
  settle_in(w, *record, home);
  for (int k = 0; k < LINKS; k++) links_of(w, home)[k] = reinterpret_cast<const uint4*>(record + 1)[k];
}

// Gives some particles the homes of others, which have left.
extern "C" __global__ void __launch_bounds__(BLOCK) move_house(const World w, const unsigned* vacant, const unsigned* homes, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const unsigned from = homes[thread_number()], to = vacant[thread_number()];
  const unsigned staying = w.place[from], gone = w.place[to];
  Label* labels = before_sort(w).labels;
  labels[staying].home = to;
  labels[gone].home = from;
  w.place[to] = staying;
  w.place[from] = gone;
  w.journeys[to] = w.journeys[from];
  if (!ONE_MASS) w.masses[to] = w.masses[from];
  for (int k = 0; k < LINKS; k++) links_of(w, to)[k] = links_of(w, from)[k];
}

// All that a list needs of another rank's particle. `GHOST_BYTES` in migration.rs is its size.
struct __align__(16) Ghost {
  double position[3];
  unsigned id, kind;
};

extern "C" __global__ void __launch_bounds__(BLOCK) hand_out_copies(const World w, Ghost* message, const unsigned* homes, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const Particle particle = state_of(w, homes[thread_number()]);
  message[thread_number()] = {{particle.position[0], particle.position[1], particle.position[2]}, particle.id, particle.kind};
}

extern "C" __global__ void __launch_bounds__(BLOCK) take_copies(const World w, const Ghost* message, unsigned first, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  const Ghost ghost = message[thread_number()];
  Particle particle{};
  FOR_AXES particle.anchor[axis] = ghost.position[axis];
  particle.mass = MASS;
  particle.id = ghost.id;
  particle.kind = ghost.kind;
  settle_in(w, particle, first + thread_number());
}

// Between the host's particles, which come in the order of their homes, and the device's arrays.

// It mirrors `Particle` in store.rs.
struct Particle {
  double position[3], anchor[3], velocity[3];
  Journey journey;
  double mass, path;
  unsigned id, kind;
};

// Puts a particle at its anchor, ready to be sorted. It gets the entry of its home, if that has one.
__device__ __forceinline__ void settle_in(const World& w, const Particle& particle, unsigned home) {
  const View view = before_sort(w);
  Site site{{}, particle.kind};
  Motion motion{};
  Label label{{}, particle.id, home};
  FOR_AXES {
    label.anchor[axis] = exact_at(w, particle.anchor[axis], axis);
    site.at[axis] = label.anchor[axis];
    motion.velocity[axis] = particle.velocity[axis];
  }
  if (home >= w.entries) w.place[home] = home;
  const unsigned i = w.place[home];
  view.sites[i] = site;
  view.motions[i] = motion;
  view.labels[i] = label;
  w.journeys[home] = particle.journey;
  if (!ONE_MASS) w.masses[home] = particle.mass;
}

extern "C" __global__ void __launch_bounds__(BLOCK) take_in(const World w, const Particle* piece, unsigned first, unsigned count) {
  if (thread_number() < count) settle_in(w, piece[thread_number()], first + thread_number());
}

// The kernels below need `place`.
extern "C" __global__ void __launch_bounds__(BLOCK) locate(const World w) {
  if (thread_number() < w.count) w.place[before_sort(w).labels[thread_number()].home] = thread_number();
}

// Moves particles from their anchors to their positions.
extern "C" __global__ void __launch_bounds__(BLOCK) take_positions(const World w, const Particle* piece, unsigned first, unsigned count) {
  if (thread_number() >= count) return;
  const Particle& particle = piece[thread_number()];
  const unsigned home = first + thread_number(), i = w.place[home];
  const View view = before_sort(w);
  FOR_AXES view.sites[i].at[axis] = exact_at(w, particle.position[axis], axis);
  if (home < w.owned) view.motions[i].path = particle.path;
}

__device__ __forceinline__ Particle state_of(const World& w, unsigned home) {
  const unsigned i = w.place[home];
  const View view = before_sort(w);
  const Site site = view.sites[i];
  const Motion motion = view.motions[i];
  const Label label = view.labels[i];
  Particle particle{};
  FOR_AXES {
    particle.position[axis] = length_of(w, exact_of(site, label, axis), axis);
    particle.anchor[axis] = length_of(w, label.anchor[axis], axis);
    particle.velocity[axis] = motion.velocity[axis];
  }
  particle.journey = w.journeys[home];
  particle.mass = ONE_MASS ? MASS : w.masses[home];
  particle.path = fmaxf(motion.path, 0.f);
  particle.id = label.id;
  particle.kind = site.kind;
  return particle;
}

extern "C" __global__ void __launch_bounds__(BLOCK) hand_out(const World w, Particle* piece, unsigned first, unsigned count) {
  if (thread_number() < count) piece[thread_number()] = state_of(w, first + thread_number());
}

// The forces that `tally` left.
extern "C" __global__ void __launch_bounds__(BLOCK) hand_out_forces(const World w, double* piece, unsigned first, unsigned count) {
  if (thread_number() >= count) return;
  const Four force = reinterpret_cast<const Four*>(before_sort(w).next_sites)[w.place[first + thread_number()]];
  for (int axis = 0; axis < 3; axis++) piece[3 * size_t(thread_number()) + axis] = force.at[axis];
}

extern "C" __global__ void __launch_bounds__(BLOCK) mark_shared(const World w, const unsigned* homes, unsigned count) {
  if (thread_number() < count) w.slots[w.place[homes[thread_number()]]] = 1;
}

// The positions that the first step of the round has just written.
extern "C" __global__ void __launch_bounds__(BLOCK) hand_out_shared(const World w, double* positions, const unsigned* homes, unsigned count) {
  if (thread_number() >= count) return;
  const unsigned i = w.place[homes[thread_number()]];
  const View view = before_sort(w);
  double* position = positions + 3 * size_t(thread_number());
  position[2] = 0;
  FOR_AXES position[axis] = length_of(w, exact_of(view.next_sites[i], view.labels[i], axis), axis);
}

extern "C" __global__ void __launch_bounds__(BLOCK) take_ghosts(const World w, const double* positions, unsigned first, unsigned count) {
  if (thread_number() >= count) return;
  Site& site = before_sort(w).sites[w.place[first + thread_number()]];
  FOR_AXES site.at[axis] = exact_at(w, positions[3 * size_t(thread_number()) + axis], axis);
}

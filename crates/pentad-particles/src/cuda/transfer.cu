// Between the host's particles, which come in the order of their local indices, and the device's arrays.

// Puts a particle at its reference position, ready to be sorted. It gets the entry of its local index, if that has one.
__device__ __forceinline__ void insert_particle(const World& w, const Particle& particle, unsigned local_index) {
  const View view = before_sort(w);
  Site site{{}, particle.kind};
  Motion motion{};
  Label label{{}, particle.id, local_index};
  FOR_AXES {
    label.reference_position[axis] = exact_at(w, particle.reference_position[axis], axis);
    site.at[axis] = label.reference_position[axis];
    motion.velocity[axis] = particle.velocity[axis];
  }
  if (local_index >= w.entries) w.sorted_index[local_index] = local_index;
  const unsigned i = w.sorted_index[local_index];
  view.sites[i] = site;
  view.motions[i] = motion;
  view.labels[i] = label;
  w.unwrapped_paths[local_index] = particle.unwrapped_path;
  put_properties(w, local_index, particle.properties);
}

extern "C" __global__ void __launch_bounds__(BLOCK) unpack_particles(const World w, const Particle* piece, unsigned first, unsigned count) {
  if (thread_number() < count) insert_particle(w, piece[thread_number()], first + thread_number());
}

// The kernels below need `sorted_index`.
extern "C" __global__ void __launch_bounds__(BLOCK) locate(const World w) {
  if (thread_number() < w.count) w.sorted_index[before_sort(w).labels[thread_number()].local_index] = thread_number();
}

// Moves particles from their reference positions to their current ones.
extern "C" __global__ void __launch_bounds__(BLOCK) unpack_positions(const World w, const Particle* piece, unsigned first, unsigned count) {
  if (thread_number() >= count) return;
  const Particle& particle = piece[thread_number()];
  const unsigned local_index = first + thread_number(), i = w.sorted_index[local_index];
  const View view = before_sort(w);
  FOR_AXES view.sites[i].at[axis] = exact_at(w, particle.position[axis], axis);
  if (local_index < w.owned) view.motions[i].path_length = particle.path_length;
}

__device__ __forceinline__ Particle state_of(const World& w, unsigned local_index) {
  const unsigned i = w.sorted_index[local_index];
  const View view = before_sort(w);
  const Site site = view.sites[i];
  const Motion motion = view.motions[i];
  const Label label = view.labels[i];
  Particle particle{};
  FOR_AXES {
    particle.position[axis] = length_of(w, exact_of(site, label, axis), axis);
    particle.reference_position[axis] = length_of(w, label.reference_position[axis], axis);
    particle.velocity[axis] = motion.velocity[axis];
  }
  particle.unwrapped_path = w.unwrapped_paths[local_index];
  get_properties(w, local_index, particle.properties);
  particle.path_length = fmaxf(motion.path_length, 0.f);
  particle.id = label.id;
  particle.kind = site.kind;
  return particle;
}

extern "C" __global__ void __launch_bounds__(BLOCK) pack_particles(const World w, Particle* piece, unsigned first, unsigned count) {
  if (thread_number() < count) piece[thread_number()] = state_of(w, first + thread_number());
}

// The forces that `tally` left.
extern "C" __global__ void __launch_bounds__(BLOCK) pack_forces(const World w, double* piece, unsigned first, unsigned count) {
  if (thread_number() >= count) return;
  const Four force = reinterpret_cast<const Four*>(before_sort(w).next_sites)[w.sorted_index[first + thread_number()]];
  for (int axis = 0; axis < 3; axis++) piece[3 * size_t(thread_number()) + axis] = force.at[axis];
}

extern "C" __global__ void __launch_bounds__(BLOCK) mark_shared(const World w, const unsigned* local_indices, unsigned count) {
  if (thread_number() < count) w.slots[w.sorted_index[local_indices[thread_number()]]] = 1;
}

// The positions that the first step of the round has just written.
extern "C" __global__ void __launch_bounds__(BLOCK)
pack_ghost_positions(const World w, double* positions, const unsigned* local_indices, unsigned count) {
  if (thread_number() >= count) return;
  const unsigned i = w.sorted_index[local_indices[thread_number()]];
  const View view = before_sort(w);
  double* position = positions + 3 * size_t(thread_number());
  position[2] = 0;
  FOR_AXES position[axis] = length_of(w, exact_of(view.next_sites[i], view.labels[i], axis), axis);
}

extern "C" __global__ void __launch_bounds__(BLOCK)
unpack_ghost_positions(const World w, const double* positions, unsigned first, unsigned count) {
  if (thread_number() >= count) return;
  Site& site = before_sort(w).sites[w.sorted_index[first + thread_number()]];
  FOR_AXES site.at[axis] = exact_at(w, positions[3 * size_t(thread_number()) + axis], axis);
}

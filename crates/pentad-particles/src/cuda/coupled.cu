// The two halves of a step whose drift is a coupling's. The records are in the order of the sorted arrays.

// Completes the forces in the buffer, and fills the records.
extern "C" __global__ void __launch_bounds__(BLOCK) kick(const World w, Kinematics* records) {
  const unsigned i = thread_number();
  if (i >= w.count) return;
  const View view = before_sort(w);
  const Motion motion = view.motions[i];
  const Site site = view.sites[i];
  const Label label = view.labels[i];
  Kinematics record{{}, {}, 1, NONE, site.kind};
  if (motion.path_length >= 0) {
    Sum<false> sum = Sum<false>::kept(view, i);
    add_fused_terms(w, view, 0, i, site, sum);
    record.id = label.id;
    record.mass = mass_of(w, label.local_index);
    const double per_mass = (w.control->pending_kick + w.control->variables.opening) / record.mass;
    FOR_AXES {
      record.position[axis] = length_of(w, exact_of(site, label, axis), axis);
      record.velocity[axis] = motion.velocity[axis] + per_mass * sum.force.along[axis];
    }
  }
  records[i] = record;
}

// Takes the first step of a round by the displacements and the velocities in the records.
extern "C" __global__ void __launch_bounds__(BLOCK) drift(const World w, const Kinematics* records) {
  const unsigned i = thread_number();
  if (i >= w.count) return;
  Progress& progress = w.control->progress;
  const View view = before_sort(w);
  const Kinematics record = records[i];
  Site site = view.sites[i];
  if (record.id == NONE) {
    view.next_sites[i] = site;
    return;
  }
  const double squared = dot(record.position, record.position);
  if (!(squared < w.control->longest_move_squared)) {
    atomicMax(&progress.fault, record.id + 1);
    progress.last = 0;
    return;
  }
  // A slow, steady flow would always round the same way. Multiples of the golden ratio spread the rounding evenly.
  const double dither = (unsigned(w.control->counter + record.id) * 0x9e3779b9u) / 4294967296.0;
  Motion motion = view.motions[i];
  FOR_AXES {
    exact x = exact_of(site, view.labels[i], axis);
    x += SINGLE ? exact(floor(record.position[axis] * w.per_unit[axis] + dither)) : exact(record.position[axis]);
    motion.velocity[axis] = record.velocity[axis];
    if (!is_periodic(axis)) reflect(x, motion.velocity[axis], exact_at(w, w.lengths[axis], axis));
    site.at[axis] = x;
  }
  const float rounding = SINGLE ? unit_of(w, 0) + unit_of(w, 1) + (DIMENSIONS - 2) * unit_of(w, 2) : 0;
  motion.path_length = fmaf(motion.path_length, 1.0000005f, formula::approximate_sqrt(float(squared)) + rounding);
  if (motion.path_length > w.half_skin) progress.last = 0;
  view.next_sites[i] = site;
  view.motions[i] = motion;
}

// What every traversal does with a pair, and with a particle once its pairs are summed.

// What the kernel of a force term's pass hands to it. `step` counts from the start of the stretch, and `number` among the passes.
struct Pass {
  View view;
  int step, number;
};

// Whether any of the first so many passes adds to particles of a type.
__device__ __forceinline__ bool is_buffered(int passes, unsigned kind);

// The force on one particle. A measurement also wants its shares of the energies and of the virial.
template <bool MEASURES> struct Sum {
  Vector force = {};
  real energy[ENERGY_PARTS] = {}, virial[6] = {};

  // a ⊗ b, in the order xx, yy, zz, xy, xz, yz.
  __device__ __forceinline__ void add_virial(real weight, const real* a, const real* b) {
    if (!MEASURES) return;
    FOR_AXES virial[axis] = fma(weight * a[axis], b[axis], virial[axis]);
    virial[3] = fma(weight * a[0], b[1], virial[3]);
    if (DIMENSIONS == 2) return;
    virial[4] = fma(weight * a[0], b[2], virial[4]);
    virial[5] = fma(weight * a[1], b[2], virial[5]);
  }

  template <auto FORMULA = formula::pair> __device__ __forceinline__ void add_pair(const World& w, const Vector& d, unsigned own, unsigned other) {
    real force_over_r, whole;
    const real r2 = square(d);
    if (!FORMULA(r2, own, other, w.tables, force_over_r, whole)) return;
    FOR_AXES force.along[axis] = add_product(force.along[axis], force_over_r, d.along[axis]);
    if (MEASURES) energy[PAIR_ENERGY] += whole;
    add_virial(force_over_r, d.along, d.along);
  }

  // Adds what `take` gives for each number of the pairs' sums in `other`.
  template <class Take> __device__ __forceinline__ void add_pairs(const Sum other, Take take) {
    FOR_AXES force.along[axis] += take(other.force.along[axis]);
    if (!MEASURES) return;
    energy[PAIR_ENERGY] += take(other.energy[PAIR_ENERGY]);
#pragma unroll
    for (int k = 0; k < 6; k++) virial[k] += take(other.virial[k]);
  }

  // Gives each thread of a team the pairs' sums of them all.
  template <int TEAM> __device__ __forceinline__ void join_team() {
#pragma unroll
    for (int distance = TEAM / 2; distance; distance /= 2) add_pairs(*this, [&](real part) { return __shfl_xor_sync(team_mask<TEAM>(), part, distance); });
  }

  // The pair formula leaves out a factor that all pairs share, and each particle counts half of a pair.
  __device__ __forceinline__ void end_pairs(real factor = PAIR_FORCE_FACTOR) {
    FOR_AXES force.along[axis] *= factor;
    energy[PAIR_ENERGY] *= real(0.5);
#pragma unroll
    for (int k = 0; k < 6; k++) virial[k] *= real(0.5) * factor;
  }

  // The force buffer lies in the halves of the arrays that are not in use. It has no place for bonded energies.
  __device__ __forceinline__ void keep(const View& view, unsigned i) const {
    reinterpret_cast<Four*>(view.next_sites)[i] = {{force.along[0], force.along[1], force.along[2], energy[PAIR_ENERGY]}};
    if (!MEASURES) return;
    reinterpret_cast<Four*>(view.spare_motions)[i] = {{virial[0], virial[1], virial[2], virial[3]}};
    reinterpret_cast<Four*>(view.spare_labels)[i] = {{virial[4], virial[5], energy[OTHER_ENERGY], 0}};
  }

  __device__ __forceinline__ static Sum kept(const View& view, unsigned i) {
    const Four a = reinterpret_cast<Four*>(view.next_sites)[i];
    if (!MEASURES) return {{{a.at[0], a.at[1], a.at[2]}}};
    const Four b = reinterpret_cast<Four*>(view.spare_motions)[i], c = reinterpret_cast<Four*>(view.spare_labels)[i];
    Sum sum = {{{a.at[0], a.at[1], a.at[2]}}, {}, {b.at[0], b.at[1], b.at[2], b.at[3], c.at[0], c.at[1]}};
    sum.energy[PAIR_ENERGY] = a.at[3], sum.energy[OTHER_ENERGY] = c.at[2];
    return sum;
  }

  __device__ __forceinline__ void add_kept(const View& view, unsigned i) {
    const Sum other = kept(view, i);
    add_pairs(other, [](real part) { return part; });
    if (MEASURES) energy[OTHER_ENERGY] += other.energy[OTHER_ENERGY];
  }

  // A pass calls this once for each of the rank's own particles that meet its condition. In a measurement the main
  // traversal has begun the buffer. In a step that comes last, so the first pass to reach a particle begins it.
  __device__ __forceinline__ void add_to_buffer(const Pass& pass, unsigned i, unsigned kind) {
    if (MEASURES || is_buffered(pass.number, kind)) add_kept(pass.view, i);
    keep(pass.view, i);
  }
};

// Adds the force terms without a pass. Each defines `add_NAME` with these parameters. One with a pass defines
// `template <bool MEASURES> void add_NAME(const World& w, const Pass& pass)`, for all threads of its kernel.
template <bool MEASURES> __device__ __forceinline__ void add_fused_terms(const World& w, const View& view, int step, unsigned i, const Site& own, Sum<MEASURES>& sum);

// Defines the kernels of a pass.
#define PASS_KERNELS(NAME, NUMBER)                                                                     \
  extern "C" __global__ void __launch_bounds__(BLOCK) step_##NAME(const World w, int k) {              \
    begin_step(w, k);                                                                                  \
    if (takes_step(w, k)) add_##NAME<false>(w, {at_step(w, k), w.control->progress.now + k, NUMBER});  \
  }                                                                                                    \
  extern "C" __global__ void __launch_bounds__(BLOCK) measure_##NAME(const World w, unsigned always) { \
    wait_for_previous_kernel();                                                                        \
    if (always || is_at_stop(w)) add_##NAME<true>(w, {at_step(w, 0), w.control->progress.now, NUMBER}); \
  }

// As `Setup::in_box`.
__device__ __forceinline__ double in_box(const World& w, const Site& site, const Label& label, int axis) {
  exact x = exact_of(site, label, axis);
  wrap(w, x, axis);
  return w.origin[axis] + w.control->variables.scale * length_of(w, x, axis);
}

// Mirrors a coordinate in the walls at 0 and `high` until it lies between them.
__device__ __forceinline__ void reflect(exact& x, real& velocity, exact high) {
  while (x < 0 || x > high) {
    x = x < 0 ? -x : 2 * high - x;
    velocity = -velocity;
  }
}

// Takes step k of the round for a particle whose pairs are summed.
__device__ __forceinline__ void advance(const World& w, const View& view, int k, unsigned i, Site site, Motion motion, Sum<false>& sum) {
  Progress& progress = w.control->progress;
  const StepFactors& factors = factors_of(w);
  const int step = progress.now + k;
  if (motion.path_length < 0) {
    view.next_sites[i] = site;
    return;
  }
  const MassAndId mass_and_id = LANGEVIN || !ONE_MASS ? w.masses_and_ids[i] : MassAndId{};
  if (is_buffered(PASSES, site.kind)) sum.add_kept(view, i);
  add_fused_terms(w, view, step, i, site, sum);

  const real inverse_mass = ONE_MASS ? real(1 / MASS) : mass_and_id.inverse_mass;
  const bool is_first = step == progress.first;
  const real closing = (is_first ? factors.pending_kick : factors.closing) * inverse_mass, opening = factors.opening * inverse_mass;
  const real rescale = is_first ? factors.rescale : real(1);
  const bool is_member = is_in_group(site.kind);
  Vector mean{};
  FOR_AXES {
    const real factor = is_member && is_first ? factors.group_rescales[axis] : EXTERNAL && is_first ? factors.rescales[axis] : rescale;
    motion.velocity[axis] = formula::kick(motion.velocity[axis], sum.force.along[axis], closing, factor, opening);
    if (EXTERNAL && is_first) motion.velocity[axis] += is_member ? factors.group_shift[axis] : factors.shift[axis];
    mean.along[axis] = motion.velocity[axis];
  }
  if (LANGEVIN && (!HAS_GROUP || is_member)) {
    const unsigned long long counter = w.control->counter + step;
    unsigned words[4];
    float normals[3];
    draw(w.key, mass_and_id.id, unsigned(counter), unsigned(counter >> 32), 0, words);
    formula::normals(words, normals);
    const real deviation = real(progress.ramp > 1 ? w.noise[min(unsigned(step), progress.ramp - 1)] : w.control->noise) * sqrt(inverse_mass);
    FOR_AXES formula::langevin_step(motion.velocity[axis], factors.damping, deviation * normals[axis], mean.along[axis]);
  }

  Vector move{}, length{};
  FOR_AXES {
    move.along[axis] = mean.along[axis] * factors.stride[axis];
    if (SINGLE) move.along[axis] = rint(move.along[axis]);
    length.along[axis] = move.along[axis] * unit_of(w, axis);
  }
  const real squared = square(length);
  if (!(squared < factors.longest_move_squared)) {
    atomicMax(&progress.fault, view.labels[i].id + 1);
    progress.last = k;
    return;
  }
  FOR_AXES {
#if SINGLE
    site.at[axis] += int(move.along[axis]);
#else
    site.at[axis] += move.along[axis];
#endif
    if (!is_periodic(axis)) {
      exact x = exact_of(site, view.labels[i], axis);
      reflect(x, motion.velocity[axis], exact_at(w, w.lengths[axis], axis));
      site.at[axis] = x;
    }
  }
  // The factor makes up for every rounding of the sum.
  motion.path_length = fmaf(motion.path_length, 1.0000005f, formula::approximate_sqrt(float(squared)));
  if (motion.path_length > w.half_skin) {
    const unsigned place = CHECKS_FAST && motion.path_length <= w.longest_path ? atomicAdd(progress.fast + (k & 1), 1u) : NONE;
    if (place < w.most_fast) w.slots[place] = i;
    else progress.last = k;
  }
  view.next_sites[i] = site;
  view.motions[i] = motion;
}

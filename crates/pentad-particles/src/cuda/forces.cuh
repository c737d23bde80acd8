// What every traversal does with a pair, and with a particle once its pairs are summed.

// The force on one particle. A measurement also wants its shares of the energies and of the virial.
template <bool MEASURES> struct Sum {
  Vector force = {};
  real energy[3] = {}, virial[6] = {};

  // a ⊗ b, in the order xx, yy, zz, xy, xz, yz.
  __device__ __forceinline__ void add_virial(real weight, const real* a, const real* b) {
    if (!MEASURES) return;
    FOR_AXES virial[axis] = fma(weight * a[axis], b[axis], virial[axis]);
    virial[3] = fma(weight * a[0], b[1], virial[3]);
    if (DIMENSIONS == 2) return;
    virial[4] = fma(weight * a[0], b[2], virial[4]);
    virial[5] = fma(weight * a[1], b[2], virial[5]);
  }

  template <bool RARE = false> __device__ __forceinline__ void add_pair(const World& w, const Vector& d, unsigned own, unsigned other) {
    real force_over_r, whole;
    const real r2 = square(d);
    if (!(RARE ? formula::rare_pair(r2, own, other, w.tables, force_over_r, whole) : formula::pair(r2, own, other, w.tables, force_over_r, whole))) return;
    FOR_AXES force.along[axis] = add_product(force.along[axis], force_over_r, d.along[axis]);
    if (MEASURES) energy[0] += whole;
    add_virial(force_over_r, d.along, d.along);
  }

  // Adds what `take` gives for each number of the pairs' sums in `other`.
  template <class Take> __device__ __forceinline__ void add_pairs(const Sum other, Take take) {
    FOR_AXES force.along[axis] += take(other.force.along[axis]);
    if (!MEASURES) return;
    energy[0] += take(other.energy[0]);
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
    energy[0] *= real(0.5);
#pragma unroll
    for (int k = 0; k < 6; k++) virial[k] *= real(0.5) * factor;
  }

  __device__ __forceinline__ void add_bonded(const World& w, const Site* sites, unsigned i, const Site& own) {
    const Vector metric = metric_of(w);
#pragma unroll 2
    for (size_t k = 0; k < MOST_BONDS; k++) {
      const uint2 bond = w.bonds[k * w.count + i];
      if (bond.x == NONE) {
        if (MOST_BONDS > 2) break;
        continue;
      }
      const Vector d = separation(w, own, fetch(sites + bond.x), metric);
      real force_over_r, whole;
      formula::bond(square(d), bond.y, w.tables, force_over_r, whole);
      FOR_AXES force.along[axis] = fma(force_over_r, d.along[axis], force.along[axis]);
      if (MEASURES) energy[1] += real(0.5) * whole;
      add_virial(real(0.5) * force_over_r, d.along, d.along);
    }
#pragma unroll 1
    for (size_t k = 0; k < MOST_ANGLES; k++) {
      const uint4 angle = w.angles[k * w.count + i];
      if (angle.x == NONE) break;
      const bool is_vertex = angle.w;
      const Site near = fetch(sites + angle.x), far = fetch(sites + angle.y);
      const Site end = is_vertex ? near : own, vertex = is_vertex ? own : near;
      const Vector a = separation(w, end, vertex, metric), b = separation(w, far, vertex, metric);
      real on_a[3], on_b[3], whole;
      formula::angle(a.along, b.along, angle.z, w.tables, on_a, on_b, whole);
      FOR_AXES force.along[axis] += is_vertex ? -on_a[axis] - on_b[axis] : on_a[axis];
      if (MEASURES && is_vertex) {
        energy[2] += whole;
        add_virial(1, a.along, on_a);
        add_virial(1, b.along, on_b);
      }
    }
  }

  // `step` counts from the start of the stretch.
  __device__ __forceinline__ void add_external(const World& w, const Site& own, const Label& label, int step) {
    double variables[6] = {}, external[3];
    FOR_AXES {
      exact x = exact_of(own, label, axis);
      wrap(w, x, axis);
      variables[axis] = w.origin[axis] + w.control->variables.scale * length_of(w, x, axis);
    }
    variables[3] = double(w.control->step + step) * w.control->elapsing;
    variables[4] = own.kind + 1;
    variables[5] = (ONE_MASS ? MASS : w.masses[label.local_index]) / MASS_UNIT;
    formula::external(variables, external);
    FOR_AXES force.along[axis] += real(external[axis]);
  }

  // Sums wait for a later kernel in the halves of the arrays that are not in use.
  __device__ __forceinline__ void keep_force(const View& view, unsigned i) const {
    reinterpret_cast<Four*>(view.next_sites)[i] = {{force.along[0], force.along[1], force.along[2], energy[0]}};
  }

  __device__ __forceinline__ void keep_pairs(const View& view, unsigned i) const {
    keep_force(view, i);
    reinterpret_cast<Four*>(view.spare_motions)[i] = {{virial[0], virial[1], virial[2], virial[3]}};
    reinterpret_cast<Four*>(view.spare_labels)[i] = {{virial[4], virial[5], 0, 0}};
  }

  __device__ __forceinline__ void recall_pairs(const View& view, unsigned i) {
    const Four a = reinterpret_cast<Four*>(view.next_sites)[i], b = reinterpret_cast<Four*>(view.spare_motions)[i];
    const Four c = reinterpret_cast<Four*>(view.spare_labels)[i];
    *this = {{{a.at[0], a.at[1], a.at[2]}}, {a.at[3], 0, 0}, {b.at[0], b.at[1], b.at[2], b.at[3], c.at[0], c.at[1]}};
  }
};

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
  if (RARE_ACTS_ON_COMMON || is_rare(site.kind)) {
    const Four rare = reinterpret_cast<const Four*>(view.next_sites)[i];
    FOR_AXES sum.force.along[axis] += rare.at[axis];
  }
  sum.add_bonded(w, view.sites, i, site);
  if (EXTERNAL) sum.add_external(w, site, Label(view.labels[i]), step);

  const real inverse_mass = ONE_MASS ? real(1 / MASS) : mass_and_id.inverse_mass;
  const bool is_first = step == progress.first;
  const real closing = (is_first ? factors.pending_kick : factors.closing) * inverse_mass, opening = factors.opening * inverse_mass;
  const real rescale = is_first ? factors.rescale : real(1);
  Vector mean{};
  FOR_AXES {
    const real factor = EXTERNAL && is_first ? factors.rescales[axis] : rescale;
    motion.velocity[axis] = formula::kick(motion.velocity[axis], sum.force.along[axis], closing, factor, opening);
    if (EXTERNAL && is_first) motion.velocity[axis] += factors.shift[axis];
    mean.along[axis] = motion.velocity[axis];
  }
  if (LANGEVIN) {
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

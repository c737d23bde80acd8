// The sums of a measurement, in an order that depends on the number of particles alone. They are `Sums` of
// sums.rs as an array, whose indices `world.rs` generates. From LARGEST on they are maxima.

__device__ __forceinline__ double dot(const double* a, const double* b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

__device__ __forceinline__ double join(int k, double a, double b) { return k < LARGEST ? a + b : fmax(a, b); }

// At a stop, completes the forces in the buffer, and leaves each block's sums in `parts`. The block that
// is last to do so joins them all, and ends the stop.
extern "C" __global__ void __launch_bounds__(BLOCK) tally(const World w, double* parts) {
  __shared__ double of_warps[BLOCK / 32][SUMS];
  __shared__ Sums whole;
  wait_for_previous_kernel();
  if (!is_at_stop(w)) return;
  Progress& progress = w.control->progress;
  const View view = at_step(w, 0);
  double sums[SUMS] = {};
  for (unsigned i = thread_number(); i < w.count; i += gridDim.x * BLOCK) {
    const Motion motion = view.motions[i];
    if (motion.path_length < 0) continue;
    const Site site = view.sites[i];
    const Label label = view.labels[i];
    Sum<true> sum = Sum<true>::kept(view, i);
    add_fused_terms(w, view, progress.now, i, site, sum);
    reinterpret_cast<Four*>(view.next_sites)[i] = {{sum.force.along[0], sum.force.along[1], sum.force.along[2], 0}};

    const double mass = mass_of(w, label.local_index), inverse_mass = 1 / mass;
    double force[3] = {}, v[3] = {}, displacement[3] = {};
    FOR_AXES {
      force[axis] = sum.force.along[axis];
      v[axis] = motion.velocity[axis] + w.control->measured_kick * inverse_mass * force[axis];
      displacement[axis] = w.control->variables.scale * length_of(w, exact_of(site, label, axis), axis) +
                           w.unwrapped_paths[label.local_index].offset[axis];
      sums[KINETIC + axis] += mass * v[axis] * v[axis];
      sums[MOMENTUM + axis] += mass * v[axis];
      sums[DISPLACEMENT + axis] += displacement[axis];
      sums[MASS_DISPLACEMENT + axis] += mass * displacement[axis];
    }
    if (is_in_group(site.kind)) {
      FOR_AXES sums[GROUP + axis] += mass * v[axis] * v[axis], sums[GROUP + 3 + axis] += mass * v[axis];
      sums[GROUP + 6] += mass;
    }
    sums[KINETIC + 3] += mass * v[0] * v[1];
    sums[KINETIC + 4] += mass * v[0] * v[2];
    sums[KINETIC + 5] += mass * v[1] * v[2];
#pragma unroll
    for (int k = 0; k < ENERGY_PARTS; k++) sums[ENERGY + k] += sum.energy[k];
#pragma unroll
    for (int k = 0; k < 6; k++) sums[VIRIAL + k] += sum.virial[k];
    const double f2 = dot(force, force);
    sums[DISPLACEMENT_SQUARED] += dot(displacement, displacement);
    sums[POWER] += dot(force, v);
    sums[FORCE_SQUARED] += f2 * inverse_mass;
    sums[LARGEST] = fmax(sums[LARGEST], f2);
    sums[LARGEST + 1] = fmax(sums[LARGEST + 1], dot(v, v));
    sums[LARGEST + 2] = fmax(sums[LARGEST + 2], f2 * inverse_mass * inverse_mass);
    if (!isfinite(f2 + sum.energy[PAIR_ENERGY])) sums[FAULT] = fmax(sums[FAULT], label.id + 1.0);
  }
#pragma unroll
  for (int k = 0; k < SUMS; k++) {
    const double total = k >= LARGEST ? warp_max(sums[k]) : k < GROUP || HAS_GROUP ? warp_sum(sums[k]) : 0;
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32][k] = total;
  }
  __syncthreads();
  if (const int k = threadIdx.x; k < SUMS) {
    double total = 0;
    for (int warp = 0; warp < BLOCK / 32; warp++) total = join(k, total, of_warps[warp][k]);
    parts[blockIdx.x * SUMS + k] = total;
    __threadfence();
  }
  __syncthreads();
  if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(&progress.tallied, 1u) == gridDim.x - 1)) return;
  __threadfence();
  if (const int k = threadIdx.x; k < SUMS) {
    double total = 0;
#pragma unroll 32
    for (unsigned block = 0; block < gridDim.x; block++) total = join(k, total, __ldcg(parts + block * SUMS + k));
    whole.at[k] = total;
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  progress.tallied = 0;
  end_stop(w, whole);
}

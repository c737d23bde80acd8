// A counting sort by slot and then by id, so that the order depends on the positions alone. Each kernel does
// nothing unless the round begins with a rebuild.

constexpr int SCAN_EACH = SCAN_CHUNK / BLOCK;

// Each particle's place in its slot, in the order of arrival, and its id. They borrow an array that `permute` fills later.
__device__ __forceinline__ uint2* arrivals_of(const View& view) { return reinterpret_cast<uint2*>(view.spare_motions); }

extern "C" __global__ void __launch_bounds__(BLOCK) count_slots(const World w) {
  const unsigned i = thread_number();
  if (!begin_rebuilding(w)) return;
  if (i == 0) {
    w.control->progress.bricks = w.control->progress.warps = 0;
    switch_activity(w.control->clock, activity::neighbour_lists);
  }
  if (!is_alive(w, i)) return;
  const View view = before_sort(w);
  const Site site = view.sites[i];
  const Label label = view.labels[i];
  int bin[3] = {};
  FOR_AXES {
    exact x = exact_of(site, label, axis);
    wrap(w, x, axis);
    bin[axis] = bin_of(w, x, axis);
  }
  const unsigned slot = slot_of(w.grid, bin[0], bin[1], bin[2]);
  w.slots[i] = slot;
  arrivals_of(view)[i] = {atomicAdd(w.populations + slot, 1u), label.id};
}

// The sum of a value over the threads before this one, and over all.
__device__ __forceinline__ uint2 block_scan(unsigned value, unsigned* totals) {
  const unsigned through = warp_prefix(value), warp = threadIdx.x / 32;
  if (threadIdx.x % 32 == 31) totals[warp] = through;
  __syncthreads();
  uint2 sums = {through - value, 0};
  for (unsigned other = 0; other < BLOCK / 32; other++) {
    sums.x += other < warp ? totals[other] : 0;
    sums.y += totals[other];
  }
  return sums;
}

// The arrays of slots are whole chunks long.
extern "C" __global__ void __launch_bounds__(BLOCK) total_chunks(const World w) {
  __shared__ unsigned totals[BLOCK / 32];
  if (!begin_rebuilding(w)) return;
  const uint4* fours = reinterpret_cast<const uint4*>(w.populations + size_t(blockIdx.x) * SCAN_CHUNK);
  unsigned sum = 0;
  for (int k = 0; k < SCAN_EACH / 4; k++) {
    const uint4 four = fours[k * BLOCK + threadIdx.x];
    sum += four.x + four.y + four.z + four.w;
  }
  sum = block_scan(sum, totals).y;
  if (threadIdx.x == 0) w.chunks[blockIdx.x] = sum;
}

// The sum of a value over all earlier threads of the grid, given each block's total in `chunks`.
__device__ __forceinline__ unsigned start_in_chunks(const World& w, unsigned value, unsigned (*totals)[BLOCK / 32]) {
  unsigned earlier = 0;
  for (unsigned chunk = threadIdx.x; chunk < blockIdx.x; chunk += BLOCK) earlier += w.chunks[chunk];
  earlier = block_scan(earlier, totals[0]).y;
  return earlier + block_scan(value, totals[1]).x;
}

// It leaves the populations at zero for the next sort.
extern "C" __global__ void __launch_bounds__(BLOCK) scan_chunks(const World w) {
  __shared__ unsigned totals[2][BLOCK / 32];
  if (!begin_rebuilding(w)) return;
  const size_t first = size_t(thread_number()) * SCAN_EACH;
  uint4 fours[SCAN_EACH / 4];
  unsigned own = 0;
#pragma unroll
  for (int k = 0; k < SCAN_EACH / 4; k++) {
    fours[k] = reinterpret_cast<const uint4*>(w.populations + first)[k];
    reinterpret_cast<uint4*>(w.populations + first)[k] = {0, 0, 0, 0};
    own += fours[k].x + fours[k].y + fours[k].z + fours[k].w;
  }
  unsigned start = start_in_chunks(w, own, totals);
#pragma unroll
  for (int k = 0; k < SCAN_EACH / 4; k++) {
    const uint4 four = fours[k];
    reinterpret_cast<uint4*>(w.starts + first)[k] = {start, start + four.x, start + four.x + four.y, start + four.x + four.y + four.z};
    start += four.x + four.y + four.z + four.w;
  }
}

// Lists each slot's ids in the order of arrival.
extern "C" __global__ void __launch_bounds__(BLOCK) list_ids(const World w) {
  const unsigned i = thread_number();
  if (!begin_rebuilding(w) || !is_alive(w, i)) return;
  const uint2 arrival = arrivals_of(before_sort(w))[i];
  w.order[w.starts[w.slots[i]] + arrival.x] = arrival.y;
}

extern "C" __global__ void __launch_bounds__(BLOCK) permute(const World w) {
  const unsigned i = thread_number() / PLAIN_TEAM;
  if (!begin_rebuilding(w) || !is_alive(w, i)) return;
  const View view = before_sort(w);
  Site site = view.sites[i];
  Motion motion = view.motions[i];
  Label label = view.labels[i];
  const unsigned slot = w.slots[i], first = w.starts[slot], end = w.starts[slot + 1];
  // In a small box one slot holds all particles, so a team shares this loop too.
  unsigned earlier = 0;
  for (unsigned k = first_in_team(first, PLAIN_TEAM); k < end; k += PLAIN_TEAM) earlier += w.order[k] < label.id;
  for (int distance = PLAIN_TEAM / 2; distance; distance /= 2) earlier += __shfl_xor_sync(team_mask<PLAIN_TEAM>(), earlier, distance);
  if (threadIdx.x % PLAIN_TEAM != 0) return;
  const unsigned to = first + earlier;
  FOR_AXES {
    exact x = exact_of(site, label, axis);
    if (const int turns = wrap(w, x, axis)) {
      UnwrappedPath& unwrapped_path = w.unwrapped_paths[label.local_index];
      unwrapped_path.image[axis] = unsigned(unwrapped_path.image[axis]) + turns;
      unwrapped_path.offset[axis] += turns * (w.control->variables.scale * w.lengths[axis]);
    }
    label.reference_position[axis] = x;
    site.at[axis] = x;
  }
  motion.path_length = label.local_index < w.owned ? 0.f : -1.f;
  view.next_sites[to] = site;
  view.spare_motions[to] = motion;
  view.spare_labels[to] = label;
  if (LANGEVIN || !ONE_MASS) w.masses_and_ids[to] = {real(1 / mass_of(w, label.local_index)), label.id};
  if (TERM_CAPACITY > 0) w.sorted_index[label.local_index] = to;
}

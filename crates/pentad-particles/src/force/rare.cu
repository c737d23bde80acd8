// The list of the pairs whose potentials are rare, in which each pair of types has its own cutoff. Its pass adds to the
// force buffer.
//
// A team of RARE_TEAM threads takes a particle of a rare type, and one thread any other. Each warp has as many rows
// as its longest lane needs, wherever in the list it found room, and NONE ends a lane's entries.

// Each thread takes consecutive particles of a chunk, and gets a bit for each that is of a rare type.
__device__ __forceinline__ unsigned rare_bits(const World& w) {
  const Site* sites = at_step(w, 0).sites;
  unsigned bits = 0;
#pragma unroll
  for (unsigned k = 0; k < SCAN_EACH; k++) {
    const unsigned i = thread_number() * SCAN_EACH + k;
    bits |= unsigned(i < w.count && is_rare(sites[i].kind)) << k;
  }
  return bits;
}

extern "C" __global__ void __launch_bounds__(BLOCK) count_rare(const World w) {
  __shared__ unsigned totals[BLOCK / 32];
  if (!begin_rebuilding(w)) return;
  const unsigned total = block_scan(__popc(rare_bits(w)), totals).y;
  if (threadIdx.x == 0) w.chunks[blockIdx.x] = total;
}

// Lists the particles of rare types in sorted order, and leaves in `order` how many of them precede each particle.
extern "C" __global__ void __launch_bounds__(BLOCK) gather_rare(const World w) {
  __shared__ unsigned totals[2][BLOCK / 32];
  Progress& progress = w.control->progress;
  if (!begin_rebuilding(w)) return;
  const unsigned bits = rare_bits(w);
  unsigned before = start_in_chunks(w, __popc(bits), totals);
  for (unsigned k = 0, i = thread_number() * SCAN_EACH; k < SCAN_EACH && i < w.count; k++, i++) {
    w.order[i] = before;
    if (bits >> k & 1) w.rare[before++] = i;
    if (i == w.count - 1) progress.rare_count = before, progress.rare_rows = 0;
  }
}

// Calls `work` for whole warps, with each thread's particle or NONE, and the warp's first row and number of rows.
template <bool IS_RARE, class Work> __device__ __forceinline__ void for_particles(const World& w, const View& view, Work work) {
  constexpr int TEAM = IS_RARE ? RARE_TEAM : 1;
  const size_t threads = size_t(IS_RARE ? w.control->progress.rare_count : w.count) * TEAM;
  uint2* warps = w.rare_warps + (IS_RARE ? w.count / 32 + 1 : 0);
  for (size_t t = thread_number(); t - t % 32 < threads; t += gridDim.x * BLOCK) {
    work(t >= threads ? NONE : IS_RARE ? w.rare[t / TEAM] : is_rare(view.sites[t].kind) ? NONE : unsigned(t), warps[t / 32]);
  }
}

// Calls `found` for this thread's share of a particle's entries.
template <bool IS_RARE, class Found> __device__ __forceinline__ void find_rare_pairs(const World& w, const View& view, unsigned i, Found found) {
  constexpr int TEAM = IS_RARE ? RARE_TEAM : 1;
  if (i == NONE || view.motions[i].path_length < 0) return;
  const Site own = fetch(view.sites + i);
  const Label label = view.labels[i];
  const Four reaches = w.tables[RARE_REACHES + own.kind];
  const real* cutoffs = reinterpret_cast<const real*>(w.tables + RARE_CUTOFFS) + own.kind * TYPES;
  Vector metric{};
  FOR_AXES metric.along[axis] = unit_of(w, axis);
  const auto consider = [&](const Span& span, unsigned j, bool wants_rare) {
    const Site other = fetch(view.sites + j);
    const real cutoff = cutoffs[other.kind];
    const bool is_near = is_rare(other.kind) == wants_rare && square(separation(w, own, other, metric)) < cutoff * cutoff;
    if (is_near && j != i && span.holds(w, view, j) && !is_excluded(w, i, j)) found(j);
  };
  const auto rare_before = [&](unsigned j) { return j < w.count ? w.order[j] : w.control->progress.rare_count; };
  if (reaches.at[0] > 0) {
    search<true>(w, label, reaches.at[0], [&](const Span& span) {
      const unsigned end = rare_before(span.end);
      for (unsigned k = first_in_team(rare_before(span.first), TEAM); k < end; k += TEAM) consider(span, w.rare[k], true);
    });
  }
  if (IS_RARE && RARE_ACTS_ON_COMMON && reaches.at[1] > 0) {
    search<true>(w, label, reaches.at[1], [&](const Span& span) {
      for (unsigned j = first_in_team(span.first, TEAM); j < span.end; j += TEAM) consider(span, j, false);
    });
  }
}

// Searches twice: to count, and then to fill the rows that it has claimed.
template <bool IS_RARE> __device__ __forceinline__ void build_rare_rows(const World& w) {
  Progress& progress = w.control->progress;
  const View view = at_step(w, 0);
  const unsigned lane = threadIdx.x % 32;
  for_particles<IS_RARE>(w, view, [&](unsigned i, uint2& warp) {
    unsigned count = 0;
    find_rare_pairs<IS_RARE>(w, view, i, [&](unsigned) { count++; });
    const unsigned rows = warp_max(count);
    const unsigned first = __shfl_sync(FULL_WARP, lane == 0 ? atomicAdd(&progress.rare_rows, rows) : 0u, 0);
    if (lane == 0) warp = {first, rows};
    if (first + rows > w.list_capacity.rare_rows) {
      if (lane == 0) atomicOr(&progress.overflow, LIST_OVERFLOW);
      return;
    }
    unsigned* entry = w.rare_list + 32 * size_t(first) + lane;
    if (count > 0) find_rare_pairs<IS_RARE>(w, view, i, [&](unsigned j) { *entry = j, entry += 32; });
    for (; count < rows; count++, entry += 32) *entry = NONE;
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) build_rare_list(const World w) {
  if (!begin_rebuilding(w)) return;
  build_rare_rows<true>(w);
  if (RARE_ACTS_ON_COMMON) build_rare_rows<false>(w);
}

template <bool MEASURES, bool IS_RARE> __device__ __forceinline__ void sum_rare_pairs(const World& w, const Pass& pass) {
  const View& view = pass.view;
  constexpr int TEAM = IS_RARE ? RARE_TEAM : 1;
  constexpr unsigned AT_ONCE = 4;
  const Vector metric = metric_of(w);
  for_particles<IS_RARE>(w, view, [&](unsigned i, uint2 warp) {
    if (i == NONE) return;
    const Site own = fetch(view.sites + i);
    const unsigned* entries = w.rare_list + 32 * size_t(warp.x) + threadIdx.x % 32;
    Sum<MEASURES> sum;
#pragma unroll 1
    for (unsigned k = 0; k < warp.y; k += AT_ONCE, entries += 32 * AT_ONCE) {
      unsigned entry[AT_ONCE];
      Site others[AT_ONCE];
#pragma unroll
      for (unsigned u = 0; u < AT_ONCE; u++) entry[u] = k + u < warp.y ? __ldcs(entries + 32 * u) : NONE;
#pragma unroll
      for (unsigned u = 0; u < AT_ONCE; u++) others[u] = fetch(view.sites + (entry[u] == NONE ? i : entry[u]));
#pragma unroll
      for (unsigned u = 0; u < AT_ONCE; u++) {
        if (entry[u] != NONE) sum.template add_pair<formula::rare_pair>(w, separation(w, own, others[u], metric), own.kind, others[u].kind);
      }
    }
    sum.template join_team<TEAM>();
    if (threadIdx.x % TEAM != 0) return;
    sum.end_pairs(1);
    sum.add_to_buffer(pass, i, own.kind);
  });
}

template <bool MEASURES> __device__ __forceinline__ void add_rare(const World& w, const Pass& pass) {
  sum_rare_pairs<MEASURES, true>(w, pass);
  if (RARE_ACTS_ON_COMMON) sum_rare_pairs<MEASURES, false>(w, pass);
}

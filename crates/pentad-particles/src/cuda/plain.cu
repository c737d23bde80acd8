// The traversal that takes any box, density and cutoff: a thread to a particle, with a list of 32-bit indices.
// It is also the faster one where particles have few neighbours. Row k of a warp holds its lanes' kth entries.
// Where particles are too few to fill the card, PLAIN_TEAM threads share each, and every thread has a list of its own.
// They also share a LONG_LIST, whose entries go to them in turn, so that they store and fetch consecutive ones together.

// In a small box, marks an entry whose nearest image is excluded while the others act.
constexpr unsigned NOT_NEAREST = 0x80000000u;

__device__ __forceinline__ unsigned* entries_of_thread(const World& w) {
  return w.list + size_t(thread_number() / 32) * w.list_capacity.rows * 32 + threadIdx.x % 32;
}

extern "C" __global__ void __launch_bounds__(BLOCK) build_list(const World w) {
  const unsigned i = thread_number() / PLAIN_TEAM;
  Progress& progress = w.control->progress;
  if (!begin_rebuilding(w) || i >= w.count) return;
  const View view = at_step(w, 0);
  const Site* __restrict__ sites = view.sites;
  const Site own = sites[i];
  const Label label = view.labels[i];
  Vector metric{};
  FOR_AXES metric.along[axis] = unit_of(w, axis);
  const real list_cutoff_squared = w.grid.list_cutoff * w.grid.list_cutoff;
  unsigned *entries = entries_of_thread(w), count = 0;
  const auto entry_for = [&](const Span& span, unsigned j) {
    if (!span.holds(w, view, j) || !(square(separation(w, own, fetch(sites + j), metric)) < list_cutoff_squared)) return NONE;
    return j != i && !is_excluded(w, i, j) ? j : SMALL_BOX ? j | NOT_NEAREST : NONE;
  };
  const unsigned member = threadIdx.x % PLAIN_TEAM;
  if (label.local_index < w.owned) {
    search<false>(w, label, w.grid.list_cutoff, [&](const Span& span) {
      if (LONG_LIST) {
        // Here the count is the whole team's.
#pragma unroll 2
        for (unsigned first = span.first; first < span.end; first += PLAIN_TEAM) {
          const unsigned entry = first + member < span.end ? entry_for(span, first + member) : NONE;
          const unsigned found = __ballot_sync(team_mask<PLAIN_TEAM>(), entry != NONE) & team_mask<PLAIN_TEAM>();
          const unsigned place = count + __popc(found & ((1u << threadIdx.x % 32) - 1)), row = place / PLAIN_TEAM;
          if (entry != NONE && row < w.list_capacity.rows) (entries - member)[32 * size_t(row) + place % PLAIN_TEAM] = entry;
          count += __popc(found);
        }
        return;
      }
#pragma unroll 2
      for (unsigned j = first_in_team(span.first, PLAIN_TEAM); j < span.end; j += PLAIN_TEAM) {
        const unsigned entry = entry_for(span, j);
        if (entry == NONE) continue;
        if (count < w.list_capacity.rows) entries[32 * size_t(count)] = entry;
        count++;
      }
    });
  }
  if (LONG_LIST) count = (count + PLAIN_TEAM - 1 - member) / PLAIN_TEAM;
  w.contents[thread_number()] = count;
  if (count > w.list_capacity.rows) {
    atomicMax(&progress.rows_needed, count);
    atomicOr(&progress.overflow, LIST_OVERFLOW);
  } else if (SUMS_IN_ID_ORDER) {
    const auto id_of = [&](unsigned entry) { return view.labels[entry & ~NOT_NEAREST].id; };
    for (size_t next = 1; next < count; next++) {
      const unsigned entry = entries[32 * next], id = id_of(entry);
      size_t to = next;
      for (; to > 0 && id_of(entries[32 * (to - 1)]) > id; to--) entries[32 * to] = entries[32 * (to - 1)];
      entries[32 * to] = entry;
    }
  }
}

template <bool MEASURES> __device__ __forceinline__ void add_images(const World& w, Sum<MEASURES>& sum, const Vector& nearest, unsigned own, unsigned other, bool skips_nearest) {
  const double scale = w.control->variables.scale;
  for (int z = -w.images[2]; z <= w.images[2]; z++) {
    for (int y = -w.images[1]; y <= w.images[1]; y++) {
      for (int x = -w.images[0]; x <= w.images[0]; x++) {
        const int image[3] = {x, y, z};
        Vector d = nearest;
        FOR_AXES d.along[axis] += image[axis] * real(w.period[axis] * scale);
        if (x || y || z || !skips_nearest) sum.add_pair(w, d, own, other);
      }
    }
  }
}

template <bool MEASURES> __device__ __forceinline__ Sum<MEASURES> sum_pairs(const World& w, const Site* __restrict__ sites, unsigned i, const Site& own) {
  // Fetches in flight for each thread.
  constexpr unsigned AT_ONCE = SMALL_BOX ? 1 : 4;
  const unsigned *entries = entries_of_thread(w), count = w.contents[thread_number()];
  const Vector metric = metric_of(w);
  Sum<MEASURES> sum;
#pragma unroll 1
  for (unsigned k = 0; k < count; k += AT_ONCE, entries += 32 * AT_ONCE) {
    unsigned entry[AT_ONCE];
    Site others[AT_ONCE];
#pragma unroll
    for (unsigned u = 0; u < AT_ONCE; u++) entry[u] = k + u < count ? __ldcs(entries + 32 * u) : i;
#pragma unroll
    for (unsigned u = 0; u < AT_ONCE; u++) others[u] = fetch(sites + (SMALL_BOX ? entry[u] & ~NOT_NEAREST : entry[u]));
#pragma unroll
    for (unsigned u = 0; u < AT_ONCE; u++) {
      const Vector d = separation(w, own, others[u], metric);
      if (SMALL_BOX) add_images(w, sum, d, own.kind, others[u].kind, entry[u] & NOT_NEAREST);
      else if (k + u < count) sum.add_pair(w, d, own.kind, others[u].kind);
    }
  }
  sum.template join_team<PLAIN_TEAM>();
  sum.end_pairs();
  return sum;
}

extern "C" __global__ void __launch_bounds__(BLOCK) step(const World w, int k, int zone) {
  const unsigned i = thread_number() / PLAIN_TEAM;
  begin_step(w, k);
  if (!takes_step(w, k) || i >= w.count) return;
  if (SPLIT && zone != WHOLE && bool(w.slots[i]) != (zone == BOUNDARY)) return;
  const View view = at_step(w, k);
  const Site own = view.sites[i];
  const Motion motion = view.motions[i];
  Sum<false> sum = sum_pairs<false>(w, view.sites, i, own);
  if (threadIdx.x % PLAIN_TEAM == 0) advance(w, view, k, i, own, motion, sum);
}

extern "C" __global__ void __launch_bounds__(BLOCK) measure_pairs(const World w, unsigned always) {
  const unsigned i = thread_number() / PLAIN_TEAM;
  begin_measuring(w);
  if (!(always || is_at_stop(w)) || i >= w.count) return;
  const View view = at_step(w, 0);
  const Sum<true> sum = sum_pairs<true>(w, view.sites, i, Site(view.sites[i]));
  if (threadIdx.x % PLAIN_TEAM == 0) sum.keep(view, i);
}

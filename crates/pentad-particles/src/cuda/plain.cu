// The traversal that takes any box, density and cutoff: a thread to a particle, with a list of 32-bit indices.
// It is also the faster one where particles have few neighbours. Row k of a warp holds its lanes' kth entries.

// In a small box, marks an entry whose nearest image is excluded while the others act.
constexpr unsigned NOT_NEAREST = 0x80000000u;

__device__ __forceinline__ unsigned* entries_of(const World& w, unsigned i) {
  return w.list + size_t(i / 32) * w.list_capacity.rows * 32 + i % 32;
}

// Sets `bin` to the one at an offset of up to one along an axis, if there is such a bin, and `gap` to its
// distance from a particle at this fraction of its own.
__device__ __forceinline__ bool beside(const World& w, int axis, int offset, float fraction, int& bin, float& gap) {
  const int bins = w.grid.bins[axis];
  gap = offset ? (offset < 0 ? fraction : 1 - fraction) * float(1 / w.grid.density[axis]) : 0.f;
  bin += offset;
  if (bin >= 0 && bin < bins) return true;
  bin -= offset * bins;
  return is_periodic(axis) && bins > 1;
}

// Others may share a slot of the hash table.
__device__ __forceinline__ bool lies_in(const World& w, const Label& label, int x, int y, int z) {
  return bin_of(w, label.reference_position[0], 0) == x && bin_of(w, label.reference_position[1], 1) == y &&
         (DIMENSIONS == 2 || bin_of(w, label.reference_position[2], 2) == z);
}

__device__ __forceinline__ bool is_excluded(const World& w, unsigned i, unsigned j) {
  for (size_t k = 0; k < MOST_EXCLUSIONS; k++) {
    const unsigned other = w.exclusions[k * w.count + i];
    if (other == j || other == NONE) return other == j;
  }
  return false;
}

// Calls `visit` for every particle that may be within the list cutoff of a reference position, each once: those along
// the sphere's chord in each pencil around it.
template <class Visit> __device__ __forceinline__ void search(const World& w, const View& view, const Label& own, Visit visit) {
  int bin[3] = {};
  float fraction[3] = {};
  FOR_AXES {
    bin[axis] = bin_of(w, own.reference_position[axis], axis);
    fraction[axis] = length_of(w, own.reference_position[axis], axis) * w.grid.density[axis] - bin[axis];
  }
  const int bins = w.grid.bins[0];
  const float list_cutoff = w.grid.list_cutoff, density = w.grid.density[0];
#pragma unroll 1
  for (int dz = 2 - DIMENSIONS; dz <= DIMENSIONS - 2; dz++) {
    int z = bin[2];
    float gap_z;
    if (!beside(w, 2, dz, fraction[2], z, gap_z)) continue;
#pragma unroll
    for (int dy = -1; dy <= 1; dy++) {
      int y = bin[1];
      float gap_y;
      if (!beside(w, 1, dy, fraction[1], y, gap_y)) continue;
      const float chord_squared = list_cutoff * list_cutoff - gap_y * gap_y - gap_z * gap_z;
      if (chord_squared <= 0) continue;
      const float chord = formula::approximate_sqrt(chord_squared) * density;
      int low = bin[0] + int(floorf(fraction[0] - chord)), high = bin[0] + int(floorf(fraction[0] + chord));
      if (!is_periodic(0) || bins == 1) low = min(max(low, 0), bins - 1), high = min(max(high, 0), bins - 1);
      high = min(high, low + bins - 1);
#pragma unroll 1
      while (low <= high) {
        const int turn = low < 0 ? -bins : low >= bins ? bins : 0, last = HASHED ? low : min(high, turn + bins - 1);
        const unsigned* starts = w.starts + slot_of(w.grid, low - turn, y, z);
#pragma unroll 2
        for (unsigned j = starts[0], end = starts[last - low + 1]; j < end; j++) {
          if (!HASHED || lies_in(w, Label(view.labels[j]), low - turn, y, z)) visit(j);
        }
        low = last + 1;
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) build_list(const World w) {
  const unsigned i = thread_number();
  Progress& progress = w.control->progress;
  if (!progress.stale || i >= w.count) return;
  const View view = at_step(w, 0);
  const Site* __restrict__ sites = view.sites;
  const Site own = sites[i];
  const Label label = view.labels[i];
  Vector metric{};
  FOR_AXES metric.along[axis] = unit_of(w, axis);
  const real list_cutoff_squared = w.grid.list_cutoff * w.grid.list_cutoff;
  unsigned *entries = entries_of(w, i), count = 0;
  if (label.local_index < w.owned) {
    search(w, view, label, [&](unsigned j) {
      if (!(square(separation(w, own, fetch(sites + j), metric)) < list_cutoff_squared)) return;
      const bool is_skipped = j == i || is_excluded(w, i, j);
      if (is_skipped && !SMALL_BOX) return;
      if (count < w.list_capacity.rows) entries[32 * size_t(count)] = is_skipped ? j | NOT_NEAREST : j;
      count++;
    });
  }
  w.contents[i] = count;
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
  const double scale = w.control->scale;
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
  const unsigned *entries = entries_of(w, i), count = w.contents[i];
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
  sum.end_pairs();
  return sum;
}

extern "C" __global__ void __launch_bounds__(BLOCK) step(const World w, int k, int zone) {
  const unsigned i = thread_number();
  if (!takes_step(w, k) || i >= w.count) return;
  if (SPLIT && zone != WHOLE && bool(w.slots[i]) != (zone == BOUNDARY)) return;
  const View view = at_step(w, k);
  const Site own = view.sites[i];
  const Motion motion = view.motions[i];
  Sum<false> sum = sum_pairs<false>(w, view.sites, i, own);
  advance(w, view, k, i, own, motion, sum);
}

extern "C" __global__ void __launch_bounds__(BLOCK) measure_pairs(const World w) {
  const unsigned i = thread_number();
  if (i >= w.count) return;
  const View view = before_sort(w);
  sum_pairs<true>(w, view.sites, i, Site(view.sites[i])).keep_pairs(view, i);
}

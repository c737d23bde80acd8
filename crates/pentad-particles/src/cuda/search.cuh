// The search for the particles near a reference position, among those that are sorted by bin.

// Sets `bin` to the one at an offset along an axis, if there is such a bin, and `gap` to its distance from a particle
// at this fraction of its own.
template <bool FAR> __device__ __forceinline__ bool beside(const World& w, int axis, int offset, float fraction, int& bin, float& gap) {
  const int bins = w.grid.bins[axis];
  float part = offset < 0 ? fraction : 1 - fraction;
  // The bin half-way round the box is near on either side.
  if (FAR && is_periodic(axis) && 2 * offset == bins) part = fminf(fraction, 1 - fraction);
  if (FAR) part += abs(offset) - 1;
  gap = offset ? part * float(1 / w.grid.density[axis]) : 0.f;
  bin += offset;
  if (bin >= 0 && bin < bins) return true;
  bin += offset < 0 ? bins : -bins;
  return is_periodic(axis) && bins > 1;
}

// The first and the last offset of the bins along an axis that lie within a radius, each bin once.
__device__ __forceinline__ int2 offsets_within(const World& w, int axis, int bin, float radius) {
  const int bins = w.grid.bins[axis], most = int(radius * float(w.grid.density[axis])) + 1;
  return {-min(most, is_periodic(axis) ? (bins - 1) / 2 : bin), min(most, is_periodic(axis) ? bins / 2 : bins - 1 - bin)};
}

// The sorted indices of some consecutive bins, or of one slot of the hash table.
struct Span {
  unsigned first, end;
  int x, y, z;

  // Others may share a slot of the hash table.
  __device__ __forceinline__ bool holds(const World& w, const View& view, unsigned j) const {
    if (!HASHED) return true;
    const Label label = view.labels[j];
    return bin_of(w, label.reference_position[0], 0) == x && bin_of(w, label.reference_position[1], 1) == y &&
           (DIMENSIONS == 2 || bin_of(w, label.reference_position[2], 2) == z);
  }
};

// The bin of a reference position, and the fraction of it at which that lies.
struct Centre {
  int bin[3];
  float fraction[3];
};

__device__ __forceinline__ Centre centre_of(const World& w, const Label& own) {
  Centre centre{};
  FOR_AXES {
    centre.bin[axis] = bin_of(w, own.reference_position[axis], axis);
    centre.fraction[axis] = length_of(w, own.reference_position[axis], axis) * w.grid.density[axis] - centre.bin[axis];
  }
  return centre;
}

// Calls `visit` with the spans along a sphere's chord, in the pencil at some offsets from its centre's.
template <bool FAR, class Visit> __device__ __forceinline__ void search_pencil(const World& w, const Centre& centre, int dy, int dz, float radius, Visit visit) {
  int y = centre.bin[1], z = centre.bin[2];
  float gap_y, gap_z;
  if (!beside<FAR>(w, 2, dz, centre.fraction[2], z, gap_z) || !beside<FAR>(w, 1, dy, centre.fraction[1], y, gap_y)) return;
  const float chord_squared = radius * radius - gap_y * gap_y - gap_z * gap_z;
  if (chord_squared <= 0) return;
  const int bins = w.grid.bins[0];
  const float chord = formula::approximate_sqrt(chord_squared) * float(w.grid.density[0]);
  int low = centre.bin[0] + int(floorf(centre.fraction[0] - chord)), high = centre.bin[0] + int(floorf(centre.fraction[0] + chord));
  if (!is_periodic(0) || bins == 1) low = min(max(low, 0), bins - 1), high = min(max(high, 0), bins - 1);
  high = min(high, low + bins - 1);
#pragma unroll 1
  while (low <= high) {
    const int turn = low < 0 ? -bins : low >= bins ? bins : 0, last = HASHED ? low : min(high, turn + bins - 1);
    const unsigned* starts = w.starts + slot_of(w.grid, low - turn, y, z);
    visit(Span{starts[0], starts[last - low + 1], low - turn, y, z});
    low = last + 1;
  }
}

// Calls `visit` with spans that hold, once each, all particles within a radius of a reference position. The radius is at
// most the list cutoff unless FAR, and then shorter than any periodic side that has several bins.
template <bool FAR, class Visit> __device__ __forceinline__ void search(const World& w, const Label& own, float radius, Visit visit) {
  const Centre centre = centre_of(w, own);
  const int2 rows = FAR ? offsets_within(w, 1, centre.bin[1], radius) : int2{-1, 1};
  const int2 layers = DIMENSIONS == 2 ? int2{0, 0} : FAR ? offsets_within(w, 2, centre.bin[2], radius) : int2{-1, 1};
  constexpr int UNROLLED = FAR ? 1 : 3;
#pragma unroll 1
  for (int dz = layers.x; dz <= layers.y; dz++) {
#pragma unroll UNROLLED
    for (int dy = rows.x; dy <= rows.y; dy++) search_pencil<FAR>(w, centre, dy, dz, radius, visit);
  }
}

__device__ __forceinline__ bool is_excluded(const World& w, unsigned i, unsigned j) {
  for (size_t k = 0; k < MOST_EXCLUSIONS; k++) {
    const unsigned other = w.exclusions[k * w.count + i];
    if (other == j || other == NONE) return other == j;
  }
  return false;
}

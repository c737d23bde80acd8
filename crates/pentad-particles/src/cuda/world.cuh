// The arrays and the geometry that all kernels share. `source.rs` defines the case's constants before this,
// and `world.rs` the structs that the host shares.

#if SINGLE
// Positions are 64-bit fixed-point numbers. Steps handle the low 32 bits, whose differences wrap to the nearest
// image; a label keeps the rest.
using coordinate = unsigned;
using exact = long long;
#else
using coordinate = double;
using exact = double;
#endif

#define FOR_AXES _Pragma("unroll") for (int axis = 0; axis < DIMENSIONS; axis++)

constexpr unsigned NONE = 0xffffffffu;
constexpr int BLOCK = 256;

// What neighbours read of a particle.
struct __align__(16) Site {
  coordinate at[3];
  unsigned kind;
};

// A site that nothing writes while the kernel runs.
__device__ __forceinline__ Site fetch(const Site* site) {
#if SINGLE
  const uint4 words = __ldg(reinterpret_cast<const uint4*>(site));
  return {{words.x, words.y, words.z}, words.w};
#else
  const double2 low = __ldg(reinterpret_cast<const double2*>(site)), high = __ldg(reinterpret_cast<const double2*>(site) + 1);
  return {{low.x, low.y, high.x}, unsigned(__double2loint(high.y))};
#endif
}

// The path length since the list was built is negative for a ghost.
struct __align__(16) Motion {
  real velocity[3];
  float path_length;
};

// What only sorting needs.
struct __align__(16) Label {
  exact reference_position[3];
  unsigned id, local_index;
};

// What a step needs of the label, if there is a Langevin thermostat or the masses differ.
struct __align__(2 * sizeof(real)) MassAndId {
  real inverse_mass;
  unsigned id;
};

constexpr unsigned LIST_OVERFLOW = 1, TOO_DENSE = 2;

__device__ __forceinline__ constexpr bool is_periodic(int axis) { return PERIODIC >> axis & 1; }
__device__ __forceinline__ unsigned thread_number() { return blockIdx.x * BLOCK + threadIdx.x; }

template <class T> __device__ __forceinline__ T* half_of(T* array, const World& w, int side) {
  return array + (side & 1 ? size_t(w.capacity) : 0);
}

// The parameters as a step applies them. `set_factors` derives them from the control block.
struct __align__(16) StepFactors {
  // The length of a unit of the coordinates, and the units that a velocity of 1 covers in a step.
  real metric[3], stride[3];
  real pending_kick, rescale, opening, closing, damping, longest_move_squared;
  // With an external force, each component of the velocity has its own factor, and then a shift.
  real rescales[3], shift[3];
  // What the thermostat's group has in their place.
  real group_rescales[3], group_shift[3];
};

static_assert(sizeof(StepFactors) <= FACTOR_BYTES);

__device__ __forceinline__ const StepFactors& factors_of(const World& w) { return *w.factors; }

// The arrays as step `k` of a round finds them.
struct View {
  Site *sites, *next_sites;
  Motion *motions, *spare_motions;
  Label *labels, *spare_labels;
};

__device__ __forceinline__ View view_of(const World& w, int site_side, int side) {
  return {half_of(w.sites, w, site_side), half_of(w.sites, w, ~site_side), half_of(w.motions, w, side),
          half_of(w.motions, w, ~side),   half_of(w.labels, w, side),      half_of(w.labels, w, ~side)};
}

__device__ __forceinline__ View before_sort(const World& w) {
  return view_of(w, w.control->progress.site_side, w.control->progress.side);
}

__device__ __forceinline__ View at_step(const World& w, int k) {
  const Progress& p = w.control->progress;
  return view_of(w, p.site_side ^ p.stale ^ k, p.side ^ p.stale);
}

// Whether an entry holds a particle, before the sort.
__device__ __forceinline__ bool is_alive(const World& w, unsigned i) {
  return i < w.entries && (!SPLIT || before_sort(w).labels[i].local_index < w.count);
}

// Other threads may lower `last` to k meanwhile, which changes nothing.
__device__ __forceinline__ bool takes_step(const World& w, int k) {
  const Progress& p = w.control->progress;
  return (k <= p.last) & (p.now + k < p.target) & !p.overflow;
}

// Whether the round begins at a stop. The list is then fresh.
__device__ __forceinline__ bool is_at_stop(const World& w) {
  const Progress& p = w.control->progress;
  return (p.stops_done < p.stops) & (p.now == p.target) & !p.overflow;
}

// Begins a kernel that may be the first of a round's measurement or of its steps.
__device__ __forceinline__ void begin_measuring(const World& w) {
  wait_for_previous_kernel();
  if (thread_number() != 0) return;
  switch_activity(w.control->clock, is_at_stop(w) && w.control->stop.tasks & SAMPLE ? activity::measuring : activity::stepping);
}

__device__ __forceinline__ void begin_step(const World& w, int k) {
  wait_for_previous_kernel();
  if (k == 0 && thread_number() == 0) switch_activity(w.control->clock, activity::stepping);
}

// Begins a kernel of the sort or the lists, and tells whether the round rebuilds them.
__device__ __forceinline__ bool begin_rebuilding(const World& w) {
  wait_for_previous_kernel();
  return w.control->progress.stale;
}

// As Rust's `Zone`. Among ranks, `slots` marks the shared particles once the sort is done.
constexpr int WHOLE = 0, BOUNDARY = 2;

#if SINGLE
__device__ __forceinline__ exact exact_of(const Site& site, const Label& label, int axis) {
  return label.reference_position[axis] + int(site.at[axis] - unsigned(label.reference_position[axis]));
}

__device__ __forceinline__ double length_of(const World& w, exact x, int axis) { return x * w.unit[axis]; }
__device__ __forceinline__ exact exact_at(const World& w, double x, int axis) { return llrint(x * w.per_unit[axis]); }

// Brings a coordinate into the box, and gives the sides that were taken off.
__device__ __forceinline__ int wrap(const World& w, exact& x, int axis) {
  if (!is_periodic(axis)) return 0;
  const int crossings = x >> w.bits[axis];
  x &= (1ll << w.bits[axis]) - 1;
  return crossings;
}

// From the nearest image of b to a, in units of the coordinates.
__device__ __forceinline__ real difference(const World&, coordinate a, coordinate b, int) { return int(a - b); }
__device__ __forceinline__ real unit_of(const World& w, int axis) { return w.unit_in_f32[axis]; }
#else
__device__ __forceinline__ exact exact_of(const Site& site, const Label&, int axis) { return site.at[axis]; }
__device__ __forceinline__ double length_of(const World&, exact x, int) { return x; }
__device__ __forceinline__ exact exact_at(const World&, double x, int) { return x; }

__device__ __forceinline__ int wrap(const World& w, exact& x, int axis) {
  const double length = w.lengths[axis];
  if (!is_periodic(axis) || (x >= 0 && x < length)) return 0;
  const double crossings = floor(x / length), inside = x - crossings * length;
  x = inside < length ? fmax(inside, 0.0) : 0.0;
  return int(crossings) + (inside >= length);
}

__device__ __forceinline__ real difference(const World& w, coordinate a, coordinate b, int axis) {
  // Adding and taking off 1.5 × 2⁵² rounds to a whole number at the full rate.
  const double d = a - b, rounder = 6755399441055744.0;
  return is_periodic(axis) ? fma(fma(d, w.per_period[axis], rounder) - rounder, -w.period[axis], d) : d;
}

__device__ __forceinline__ real unit_of(const World&, int) { return 1; }
#endif

struct Vector {
  real along[3];
};

// The present length of a unit of each coordinate.
__device__ __forceinline__ Vector metric_of(const World& w) {
  Vector metric{};
  FOR_AXES metric.along[axis] = SCALED ? factors_of(w).metric[axis] : unit_of(w, axis);
  return metric;
}

__device__ __forceinline__ Vector separation(const World& w, const Site& a, const Site& b, const Vector& metric) {
  Vector d{};
  FOR_AXES d.along[axis] = difference(w, a.at[axis], b.at[axis], axis) * metric.along[axis];
  return d;
}

__device__ __forceinline__ real add_product(real sum, real a, real b) { return SUMS_IN_ID_ORDER ? sum + a * b : fma(a, b, sum); }

__device__ __forceinline__ real square(const Vector& d) {
  real sum = d.along[0] * d.along[0];
  FOR_AXES if (axis > 0) sum = add_product(sum, d.along[axis], d.along[axis]);
  return sum;
}

__device__ __forceinline__ int bin_of(const World& w, exact x, int axis) {
  return min(max(int(length_of(w, x, axis) * w.grid.density[axis]), 0), w.grid.bins[axis] - 1);
}

// As `Grid::slot`.
__device__ __forceinline__ unsigned slot_of(const Grid& grid, unsigned x, unsigned y, unsigned z) {
  if (!HASHED) return (z * grid.bins[1] + y) * grid.bins[0] + x;
  const unsigned block = (x >> 2) * 0x9e3779b1u ^ (y >> 2) * 0x85ebca77u ^ (z >> 2) * 0xc2b2ae3du;
  const unsigned mixed = (block ^ block >> 15) * 0x2c1b3c6du;
  return ((mixed ^ mixed >> 13) + ((x & 3) | (y & 3) << 2 | (z & 3) << 4)) & (grid.slots - 1);
}

// A team is a power of two of consecutive threads that share a particle. Each takes the indices that equal its own
// number, modulo the size of the team. This is its first from some index on.
__device__ __forceinline__ unsigned first_in_team(unsigned from, unsigned team) { return from + ((threadIdx.x - from) & (team - 1)); }

// The lanes of this thread's team.
template <int TEAM> __device__ __forceinline__ unsigned team_mask() { return FULL_WARP >> (32 - TEAM) << (threadIdx.x & (32 - TEAM)); }

template <class T> __device__ __forceinline__ T warp_sum(T value) {
  for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(FULL_WARP, value, distance);
  return value;
}

template <class T> __device__ __forceinline__ T warp_max(T value) {
  for (int distance = 16; distance; distance /= 2) value = max(value, __shfl_xor_sync(FULL_WARP, value, distance));
  return value;
}

// The sum over this lane and those before it.
__device__ __forceinline__ int warp_prefix(int value) {
  for (int distance = 1; distance < 32; distance *= 2) {
    const int before = __shfl_up_sync(FULL_WARP, value, distance);
    if (int(threadIdx.x & 31) >= distance) value += before;
  }
  return value;
}

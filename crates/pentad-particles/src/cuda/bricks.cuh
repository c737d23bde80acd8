// The traversal for dense matter in three dimensions.
//
// A column is SIDE × SIDE pencils. Each build cuts it along x into bricks of at most OWN particles, so bricks
// are short where matter is dense, long where it is thin, and absent where there is none. A block copies a brick
// and its halo into shared memory, as one run for each pencil.
//
// Staged index j is CLASSES × group + class. Each layer of pencils starts with a group of dummies that are out of
// everything's range. A particle's window is the three layers around it, so a byte names a group in it. In a row
// of the list, byte u of lane l is a neighbour of class (u + l) mod 8: eight lanes then fetch 16 bytes each from
// different banks. Missing neighbours are group 0, the dummy. Those for which the warp has no more such rows
// follow in rows of four 16-bit offsets.
//
// Long cutoffs need a larger window, and have 16 classes. Rows then come in pairs, for the lower eight classes and
// for the upper.

constexpr int WIDE = SIDE + 2, PENCILS = WIDE * WIDE;
// The most sites in a window, and the most that aligning a layer and its dummies adds to it.
constexpr int WINDOW = 256 * CLASSES, LAYER_PADDING = 2 * CLASSES - 1;
// The rows that hold one neighbour of each class.
constexpr int OCTETS = CLASSES / 8;

// Staged particle `at + m` is particle `m + (m < split ? first : second)`, for m below the length.
struct __align__(16) Run {
  int first, second;
  unsigned short split, length;
  int at;
};

// `sizes` in traversal.rs knows its size.
struct __align__(16) Brick {
  Site centre;
  int own, first_warp;
  int x, length, y, z;
  // Whether other ranks have ghosts of its particles.
  int is_in_boundary;
  Run runs[PENCILS];
};

// Row 0 of a warp's list: each lane's particle, or NONE, and this.
struct ListHeader {
  // The first bits of the window's group, and of the byte rows over OCTETS.
  static constexpr int GROUP_BIT = 11 + OCTETS, ROWS_BIT = GROUP_BIT + 9;
  unsigned bits;

  static __device__ __forceinline__ ListHeader of(int staged, int window_group, int byte_rows, int wide_rows) {
    return {unsigned(staged | window_group << GROUP_BIT | byte_rows / OCTETS << ROWS_BIT) | unsigned(wide_rows) << 27};
  }
  __device__ __forceinline__ int staged() const { return bits & ((1 << GROUP_BIT) - 1); }
  __device__ __forceinline__ int window_group() const { return bits >> GROUP_BIT & 511; }
  __device__ __forceinline__ int byte_rows() const { return (bits >> ROWS_BIT & 63 / OCTETS) * OCTETS; }
  __device__ __forceinline__ int wide_rows() const { return bits >> 27; }
};

constexpr int MOST_BYTE_ROWS = 63, MOST_WIDE_ROWS = 31;

__device__ __forceinline__ Brick* bricks_of(const World& w) { return reinterpret_cast<Brick*>(w.contents); }

__device__ __forceinline__ uint2* rows_of(const World& w, int warp) {
  return reinterpret_cast<uint2*>(w.list) + size_t(warp) * w.list_capacity.rows * 32 + threadIdx.x % 32;
}

// Calls `put` with the staged index, the place relative to the centre and the type of every particle of a brick
// and its halo, and of the dummies, which lie at `far` on every axis.
template <class Put> __device__ __forceinline__ void stage(const World& w, const Run* runs, const Site& centre, const Site* __restrict__ sites, const Vector& metric, real far, Put put) {
  constexpr int TEAM = BLOCK / PENCILS, AT_ONCE = SINGLE ? 5 : 3;
  static_assert(TEAM >= CLASSES, "a team puts a group of dummies at once");
  const int pencil = threadIdx.x / TEAM, member = threadIdx.x % TEAM;
  if (pencil >= PENCILS) return;
  const Run run = runs[pencil];
  if (pencil % WIDE == 0 && member < CLASSES) put(run.at - CLASSES + member, Vector{{far, far, far}}, 0u);
#pragma unroll 1
  for (int first = member; first < run.length; first += AT_ONCE * TEAM) {
    Site fetched[AT_ONCE];
#pragma unroll
    for (int u = 0; u < AT_ONCE; u++) {
      const int m = min(first + u * TEAM, run.length - 1);
      fetched[u] = fetch(sites + (m + (m < run.split ? run.first : run.second)));
    }
#pragma unroll
    for (int u = 0; u < AT_ONCE; u++) {
      if (first + u * TEAM < run.length) put(run.at + first + u * TEAM, separation(w, fetched[u], centre, metric), fetched[u].kind);
    }
  }
}

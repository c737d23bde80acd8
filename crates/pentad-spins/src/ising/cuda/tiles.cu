// Several sweeps in a launch, for lattices that neither fit in shared memory nor fill the card. A block takes TILE words of
// every row, with HALO more on each side, which it updates again as its neighbours do. Each sweep spoils one of those.

constexpr unsigned TILES = (WIDTH + TILE - 1) / TILE, COLUMNS = TILE + 2 * HALO;
// The threads of a warp lie in different rows, and an odd pitch puts those in different banks. It leaves a spare word.
constexpr unsigned PITCH = ((COLUMNS / STRIDE + 1) | 1) * STRIDE;

// A block's words, from word `first` of each row on. A word beyond them gives the row's spare one, which no update writes.
struct Tile {
  unsigned *words, first;

  __device__ __forceinline__ unsigned* operator+(Index index) const {
    return words + index / WIDTH * PITCH + min((index % WIDTH + WIDTH - first) % WIDTH, COLUMNS);
  }
};

// A word's numbers for an update that ends after one round of ties, as most do, drawn ahead of it.
struct DrawnAhead {
  static constexpr int LENGTH = 1;
  Generator<1> generator;
  unsigned words[12];

  __device__ __forceinline__ void draw() { generator.planes(0, words), generator.ties(0, words + 8); }
  __device__ __forceinline__ void planes(int, unsigned* random) const {
#pragma unroll
    for (int plane = 0; plane < 8; plane++) random[plane] = words[plane];
  }
  __device__ __forceinline__ void ties(unsigned round, unsigned* random) const {
    if (round == 0) random[0] = words[8];
    else generator.ties(round, random);
  }
};

// A tile's threads, for `take_sweeps`. The first BULK_THREADS take a span of each parity. A phase at the end of an odd side
// lasts as long as one thread does, so each of its words has a further thread, which draws while the others are at work.
struct TileThreads {
  // The thread's span, and the phase if it is such a word.
  unsigned index, edge_phase = 0;
  bool is_own;
  // The span matters to the tile in the sweeps up to this one.
  long long last_sweep;

  // For a tile that owns so many words from `first_own` on. At most those `reach - sweep` beyond them matter in a sweep.
  __device__ __forceinline__ TileThreads(unsigned first_own, unsigned own, unsigned reach) {
    const unsigned first = (first_own + WIDTH - HALO) % WIDTH;
    constexpr unsigned SEAM_WORDS = SEAMS * 2 * COLUMNS, SEAM_ROW = Fold<1>::LAST - 1;
    unsigned row = threadIdx.x % ROWS, column = threadIdx.x / ROWS * STRIDE, length = STRIDE;
    if (THREADS > BULK_THREADS && threadIdx.x >= BULK_THREADS) {
      // The seam's words of both parities come first, then the last column's, and then the corner.
      const unsigned edge = threadIdx.x - BULK_THREADS, in_column = edge - SEAM_WORDS;
      length = 1;
      if (edge + 1 <= SEAM_WORDS) {
        row = SEAM_ROW, column = edge % COLUMNS, edge_phase = 2 + edge / COLUMNS;
      } else {
        row = in_column < ROWS ? in_column : SEAM_ROW;
        column = SIDE % 2 && in_column < ROWS + SEAMS ? (SIDE / 2 + WIDTH - first) % WIDTH : WIDTH;
        edge_phase = (in_column < ROWS ? 4 : 6) + (row % Fold<0>::LENGTH + row / Fold<0>::LENGTH) % 2;
      }
    }
    const unsigned word = (first + column) % WIDTH;
    const int beyond = max(int(HALO + 1 - length - column), int(column + 1 - HALO - own));
    // The reach includes the row's padding, which only a word past the row's end needs. The padding itself never changes.
    const bool is_past_end = first_own + column < HALO || first_own + column + length > HALO + SIDE / 2;
    index = (row * WIDTH + word) / length, is_own = beyond <= 0;
    last_sweep = 2 * word >= SIDE ? -1 : (long long)reach - beyond - (is_past_end ? 0 : WIDTH - SIDE / 2);
  }
  __device__ __forceinline__ bool is_edge() const { return THREADS > BULK_THREADS && edge_phase; }
  template <class Visit> __device__ __forceinline__ void for_own_spans(Visit visit) const {
    if (!is_edge() && is_own) visit(index);
  }
  template <class Take> __device__ __forceinline__ void take_phases(unsigned sweep, const Key& key, Address address, Take take) const {
    const bool matters = sweep <= last_sweep;
    const Span word = span_at<1>(edge_phase & 1, index);
    DrawnAhead drawn = {Generator<1>(key, address, word, edge_phase)};
    if (is_edge() && matters) drawn.draw();
#pragma unroll
    for (unsigned parity = 0; parity < 2; parity++) {
      const Span span = span_at<STRIDE>(parity, index);
      if (!is_edge() && matters) take(span, parity, Generator<STRIDE>(key, address, span, parity), is_own);
      barrier();
    }
    // The corner's parity is even.
#pragma unroll
    for (unsigned phase = SEAMS ? 2 : 4; phase < (SIDE % 2 ? 6 + SEAMS : 4); phase++) {
      if (phase == edge_phase && matters) take(word, edge_phase, drawn, is_own);
      barrier();
    }
  }
  __device__ __forceinline__ void barrier() const { __syncthreads(); }
  __device__ __forceinline__ bool has_counts() const { return __any_sync(FULL_WARP, is_own); }
};

// Takes the segment's sweeps from `begin` up to `end`.
extern "C" __global__ void __launch_bounds__(THREADS)
    sweep_tiles(Batch batch, const __grid_constant__ Sweeps segment, unsigned* next_spins, unsigned begin, unsigned end, unsigned reach) {
  __shared__ __align__(16) unsigned shared[2 * ROWS * PITCH];
  const unsigned slot = blockIdx.x / TILES, first_own = blockIdx.x % TILES * TILE, own = min(TILE, WIDTH - first_own);
  const Tile tile = {shared, (first_own + WIDTH - HALO) % WIDTH};
  const unsigned* const spins = spins_of(batch, slot);
  for (unsigned word = threadIdx.x; word < 2 * ROWS * COLUMNS; word += THREADS) {
    shared[word / COLUMNS * PITCH + word % COLUMNS] = spins[word / COLUMNS * WIDTH + (tile.first + word % COLUMNS) % WIDTH];
  }
  for (unsigned row = threadIdx.x; row < 2 * ROWS; row += THREADS) shared[row * PITCH + COLUMNS] = 0;
  take_sweeps<32>(batch, segment, slot, tile, nullptr, begin, end, TileThreads(first_own, own, reach));
  for (unsigned word = threadIdx.x; word < 2 * ROWS * TILE; word += THREADS) {
    if (word % TILE >= own) continue;
    next_spins[spins - batch.spins + word / TILE * WIDTH + first_own + word % TILE] = shared[word / TILE * PITCH + HALO + word % TILE];
  }
}

// Several sweeps in a launch, for lattices that neither fit in shared memory nor fill the card. A block takes TILE words of
// every row, with HALO more on each side, which it updates again as its neighbours do. Each sweep spoils one of those.

constexpr unsigned TILES = (WIDTH + TILE - 1) / TILE, COLUMNS = TILE + 2 * HALO;
// The threads of a warp lie in different rows, and an odd pitch puts those in different banks.
constexpr unsigned PITCH = (COLUMNS / STRIDE | 1) * STRIDE;

// A block's words, from word `first` of each row on. A word beyond them gives a wrong one.
struct Tile {
  unsigned *words, first;

  __device__ __forceinline__ unsigned* operator+(Index index) const {
    return words + index / WIDTH * PITCH + min((index % WIDTH + WIDTH - first) % WIDTH, COLUMNS - 1);
  }
};

// Takes the segment's sweeps from `begin` up to `end`. The words that lie at most `reach - sweep` beyond the tile matter in a sweep.
extern "C" __global__ void __launch_bounds__(THREADS)
    sweep_tiles(Batch batch, const __grid_constant__ Sweeps segment, unsigned* next_spins, unsigned begin, unsigned end, unsigned reach) {
  __shared__ __align__(16) unsigned shared[2 * ROWS * PITCH];
  const unsigned slot = blockIdx.x / TILES, first_own = blockIdx.x % TILES * TILE, own = min(TILE, WIDTH - first_own);
  const Tile tile = {shared, (first_own + WIDTH - HALO) % WIDTH};
  const unsigned* const spins = spins_of(batch, slot);
  for (unsigned word = threadIdx.x; word < 2 * ROWS * COLUMNS; word += THREADS) {
    shared[word / COLUMNS * PITCH + word % COLUMNS] = spins[word / COLUMNS * WIDTH + (tile.first + word % COLUMNS) % WIDTH];
  }
  unsigned table[TABLE_WORDS];
  load_table(table_of(batch, 0, slot), table);
  __syncthreads();

  const unsigned column = threadIdx.x / ROWS * STRIDE;
  const unsigned index = threadIdx.x % ROWS * (WIDTH / STRIDE) + (tile.first + column) % WIDTH / STRIDE;
  const int beyond = max(int(HALO + 1 - STRIDE - column), int(column + 1 - HALO - own));
#pragma unroll 1
  for (unsigned sweep = begin; sweep < end; sweep++) {
    if (segment.varying) load_table(table_of(batch, sweep, slot), table);
    const Address address = address_of(segment.first + sweep, segment.first_replica_id, slot);
    const unsigned since = sweep - segment.first_measured;
    const bool is_measured = sweep >= segment.first_measured && since % segment.every == 0;
    int counts[COUNTS] = {};
#pragma unroll
    for (unsigned parity = 0; parity < 2; parity++) {
      if (beyond <= int(reach - sweep)) {
        update<STRIDE>(tile, bonds_of(batch, slot), span_at<STRIDE>(parity, index), parity, segment.key, address, table,
                       is_measured && beyond <= 0, counts);
      }
      __syncthreads();
    }
    if (!is_measured) continue;
#pragma unroll
    for (unsigned parity = 0; parity < 2; parity++) {
      if (!BRIEF && beyond <= 0) tally<STRIDE>(tile, nullptr, bonds_of(batch, slot), batch.wave, span_at<STRIDE>(parity, index), counts);
    }
    const bool has_counts = __any_sync(FULL_WARP, beyond <= 0);
    add_to_tally<BRIEF ? UPDATE_COUNTS : UPDATE_COUNTS | TALLY_COUNTS, 32>(counts, tally_of(batch, since / segment.every, slot), has_counts);
    __syncthreads();
  }
  for (unsigned word = threadIdx.x; word < 2 * ROWS * TILE; word += THREADS) {
    if (word % TILE >= own) continue;
    next_spins[spins - batch.spins + word / TILE * WIDTH + first_own + word % TILE] = shared[word / TILE * PITCH + HALO + word % TILE];
  }
}

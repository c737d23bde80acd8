// DEPTH steps in a pass over a 3D grid.
//
// A block marches along z over a tile of TILE_X by TILE_Y cells. In each turn, level 0 takes a layer
// from memory through one step, and each further level takes the layer behind it through the next.
// Every level is a cell narrower on each side than the one before, so the last is the tile itself.
// Between two levels lies a ring in shared memory. It keeps the layer just written and the one before
// it, from which a cell's own populations come too, and one more of the populations that move along +z.

INLINE constexpr int margin(int level) { return DEPTH - 1 - level; }
INLINE constexpr int width(int level) { return TILE_X + 2 * margin(level); }
INLINE constexpr int area(int level) { return width(level) * (TILE_Y + 2 * margin(level)); }

// The populations that move along +z, as bits, and their number.
INLINE constexpr unsigned rising_from(int q) { return q == Q ? 0 : (velocity(q, 2) > 0) << q | rising_from(q + 1); }
INLINE constexpr int bits_set(unsigned bits) { return bits == 0 ? 0 : 1 + bits_set(bits & (bits - 1)); }
constexpr unsigned RISING_LINKS = rising_from(0);
constexpr int RISING = bits_set(RISING_LINKS), OTHERS = Q - RISING;

INLINE int ring_start(int level) {
  int start = 0;
  UNROLLED for (int below = 0; below < DEPTH; below++) start += below < level ? (2 * OTHERS + 3 * RISING) * area(below) : 0;
  return start;
}

// The plane of a ring into which population q went in this turn.
INLINE int plane(int q, unsigned turn) {
  const int rising_before = __popc(RISING_LINKS & ((1u << q) - 1));
  return velocity(q, 2) > 0 ? 2 * OTHERS + turn % 3 * RISING + rising_before : turn % 2 * OTHERS + q - rising_before;
}

constexpr unsigned NO_LAYER = ~0u;

extern "C" __global__ void __launch_bounds__(BLOCK, BLOCKS)
    march_tiles(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed,
                const int march, const int zone, const unsigned first_block) {
  DYNAMIC_SHARED(Stored, rings);
  const int thread = threadIdx.x;
  constexpr int TILES_X = (NX + TILE_X - 1) / TILE_X, TILES_Y = (NY + TILE_Y - 1) / TILE_Y;
  const unsigned block = first_block + blockIdx.x;
  const int x0 = block % TILES_X * TILE_X, y0 = block / TILES_X % TILES_Y * TILE_Y;
  const int z0 = block / (TILES_X * TILES_Y) * march;
  if (!zone_holds(zone, needs_halo(0, NX, x0, x0 + TILE_X, DEPTH) || needs_halo(1, NY, y0, y0 + TILE_Y, DEPTH) ||
                            needs_halo(2, NZ, z0, z0 + march, DEPTH))) return;
  const int first = z0 - margin(0), turns = min(march, NZ - z0) + 2 * margin(0);

  // The layer of words of each turn, so that no word waits for a look-up in global memory.
  __shared__ unsigned layers[LONGEST_MARCH + 2 * DEPTH];
  _Pragma("unroll 1") for (int turn = thread; turn < turns + 2; turn += BLOCK) {
    const int z = first + turn;
    const bool exists = turn < turns && (wraps(2) || (z >= 0 && z < NZ));
    layers[turn] = !exists ? NO_LAYER : WALLS ? load_readonly(tables.layers + fold(2, z)) : 0;
  }
  __syncthreads();

  // This thread's column at each level.
  int xs[DEPTH], ys[DEPTH];
  bool inside[DEPTH];
  UNROLLED for (int level = 0; level < DEPTH; level++) {
    const int x = x0 + thread % width(level) - margin(level), y = y0 + thread / width(level) - margin(level);
    const int reach_x = wraps(0) ? margin(level) : 0, reach_y = wraps(1) ? margin(level) : 0;
    inside[level] = thread < area(level) && x >= -reach_x && x < NX + reach_x && y >= -reach_y && y < NY + reach_y;
    xs[level] = inside[level] ? fold(0, x) : 0, ys[level] = inside[level] ? fold(1, y) : 0;
  }
  auto word_of = [&](int level, int turn) {
    const unsigned layer = layers[turn];
    if (!inside[level] || layer == NO_LAYER) return OUTSIDE;
    return WALLS ? word_in_layer(tables, layer, xs[level], ys[level]) : 0;
  };

  // Level 0 loads its populations a turn ahead, and their word two. Other levels load their word a turn ahead.
  Stored ahead[Q];
  auto fetch = [&](int turn, unsigned word) {
    const int z = fold(2, first + turn);
    if (WALLS && __any_sync(FULL_WARP, word != 0)) {
      // Solid cells all read the first cell, which costs no bandwidth.
      const bool solid = is_solid(word);
      pull(from, cut_links(tables, word), solid ? 0 : xs[0], solid ? 0 : ys[0], solid ? 0 : z, ahead);
    } else {
      pull(from, xs[0], ys[0], z, ahead);
    }
  };
  unsigned words[DEPTH], next_word = word_of(0, 1);
  UNROLLED for (int level = 0; level < DEPTH; level++) words[level] = level == 0 ? word_of(0, 0) : OUTSIDE;
  fetch(0, words[0]);

  _Pragma("unroll 1") for (int turn = 0; turn < turns; turn++) {
    UNROLLED for (int level = 0; level < DEPTH; level++) {
      const unsigned word = words[level];
      const int x = xs[level], y = ys[level], z = fold(2, first + turn - level);
      const Real* numbers = timed + level * TIMELINE;
      Real f[Q];
      if (level == 0) {
        UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(ahead[q]);
        words[0] = next_word, next_word = word_of(0, turn + 2);
        if (EARLY && turn + 1 < turns) fetch(turn + 1, words[0]);
        auto own = [&](int q) { return widen(load_readonly(from + place(x, y, z) + q * PITCH)); };
        if (is_ruled(word)) apply_rules(tables, constants, word, numbers, margin(level), x, y, z, f, own);
      } else {
        if (turn + 1 >= 2 * level) words[level] = word_of(level, turn + 1 - level);
        __syncthreads();
        // The last level writes solid cells too, as a partly written sector of memory must be read first.
        if (level < DEPTH - 1 ? is_solid(word) : word == OUTSIDE) continue;
        const int below = level - 1, row = width(below);
        const Stored* ring = rings + ring_start(below) + (thread / width(level) + 1) * row + thread % width(level) + 1;
        auto sent = [&](int q, int turns_ago, int way) { return widen(ring[plane(q, turn + 6 - turns_ago) * area(below) + way]); };
        auto own = [&](int q) { return sent(q, 1, 0); };
        UNROLLED for (int q = 0; q < Q; q++) f[q] = sent(q, 1 + velocity(q, 2), -velocity(q, 1) * row - velocity(q, 0));
        if (WALLS && word != 0) {
          const unsigned cut = cut_links(tables, word);
          UNROLLED for (int q = 1; q < Q; q++) if (cut >> q & 1) f[q] = own(opposite(q));
          if (is_ruled(word)) {
            const unsigned open = OPEN_LINKS ? load_readonly(&record_of(tables, word)->open) : 0;
            auto along_faces = [&](int q, int source) {
              auto step = [&](int axis, int index) { return enters(q, axis, index) ? 0 : velocity(q, axis); };
              return sent(source, 1 + step(2, z), -step(1, y) * row - step(0, x));
            };
            if (open) {
              UNROLLED for (int q = 1; q < Q; q++) if (OPEN_LINKS >> q & 1 && open >> q & 1) f[q] = along_faces(q, q);
            }
            if constexpr (SLIP_LINKS != 0) {
              UNROLLED for (int q = 1; q < Q; q++) if (SLIP_LINKS >> q & 1) {
                const int source = sent_as(q, x, y, z);
                if (source != q && !(cut >> q & 1)) f[q] = along_faces(q, source);
              }
            }
            apply_rules(tables, constants, word, numbers, margin(level), x, y, z, f, own);
          }
        }
      }
      relax(tables, constants, numbers, margin(level), x, y, z, f);
      // With more levels, their barriers already stand between a ring's last reader and its next writer.
      if (DEPTH == 2 && level == 0) __syncthreads();
      if (level == DEPTH - 1) {
        UNROLLED for (int q = 0; q < Q; q++) (to + place(x, y, z))[q * PITCH] = narrow<Stored>(f[q]);
      } else if (thread < area(level)) {
        Stored* ring = rings + ring_start(level) + thread;
        UNROLLED for (int q = 0; q < Q; q++) ring[plane(q, turn) * area(level)] = narrow<Stored>(f[q]);
      }
      if (level == 0 && !EARLY && turn + 1 < turns) fetch(turn + 1, words[0]);
    }
  }
}

// DEPTH steps in a pass over a 2D grid.
//
// A warp marches down a strip with all its levels in registers. In each turn, level 0 takes a row from
// memory through one step, and each further level takes the row behind it through the next. Populations
// move sideways by shuffles, so each step spoils one more cell at both edges of the warp, and only the
// cells between are stored. Strips far from any wall read no words and take several cells a lane.

template <int V> struct alignas(V * sizeof(Stored)) Cells {
  Stored value[V];
};

template <int V, bool WORDS> struct March {
  const Stored* from;
  Stored* to;
  const Tables& tables;
  const Constants& constants;
  const Real* timed;
  int x;
  bool stores;
  Cells<V> ahead[Q];
  Real last[DEPTH][V][Q], older[DEPTH][V][Q]; // what the level below sent one and two turns ago
  unsigned words[DEPTH], next_word, next_layer;

  INLINE void fetch(int z) {
    UNROLLED for (int q = 0; q < Q; q++) {
      const int source = WORDS && enters<SLIP_FACES>(q, 2, z) ? mirrored(q, 2) : q;
      ahead[q] = *reinterpret_cast<const Cells<V>*>(from + place(x, 0, fold(2, z - velocity(q, 2))) + source * PITCH);
    }
    if (WORDS) {
      next_word = word_in_layer(tables, next_layer, x, 0);
      next_layer = load_readonly(tables.layers + fold(2, z + 1));
    }
  }

  INLINE static void shift(Real (&f)[V][Q], int q) {
    if (velocity(q, 0) > 0) {
      const Real edge = __shfl_up_sync(FULL_WARP, f[V - 1][q], 1);
      UNROLLED for (int v = V - 1; v > 0; v--) f[v][q] = f[v - 1][q];
      f[0][q] = edge;
    } else if (velocity(q, 0) < 0) {
      const Real edge = __shfl_down_sync(FULL_WARP, f[0][q], 1);
      UNROLLED for (int v = 0; v < V - 1; v++) f[v][q] = f[v + 1][q];
      f[V - 1][q] = edge;
    }
  }

  // Brings in row z. While `FILLING`, only the first `levels` have the rows that they need.
  template <bool FILLING> INLINE void turn(int z, int levels) {
    Real f[V][Q], mine[Q];
    UNROLLED for (int v = 0; v < V; v++) UNROLLED for (int q = 0; q < Q; q++) f[v][q] = widen(ahead[q].value[v]);
    UNROLLED for (int level = DEPTH - 1; level > 0; level--) words[level] = words[level - 1];
    words[0] = WORDS && !is_solid(next_word) ? next_word : 0;
    fetch(z + 1);
    UNROLLED for (int level = 0; level < DEPTH; level++) {
      if (level > 0) {
        UNROLLED for (int v = 0; v < V; v++) UNROLLED for (int q = 0; q < Q; q++) {
          const Real fresh = rounded(f[v][q]), previous = last[level][v][q];
          f[v][q] = velocity(q, 2) < 0 ? fresh : velocity(q, 2) == 0 ? previous : older[level][v][q];
          mine[q] = older[level][v][q] = previous, last[level][v][q] = fresh;
        }
      }
      if (FILLING && level == levels) return;
      const int row = fold(2, z - level);
      // What a slip face at an end of the row sends back.
      Real reflected[Q];
      if constexpr (WORDS && SLIP_FACES != 0) {
        UNROLLED for (int q = 0; q < Q; q++) {
          if (level > 0 && enters<OPEN_FACES>(q, 2, row)) f[0][q] = mine[q];
          if (level > 0 && enters<SLIP_FACES>(q, 2, row)) f[0][q] = mine[mirrored(q, 2)];
          reflected[mirrored(q, 0)] = f[0][q];
        }
      }
      UNROLLED for (int q = 0; q < Q; q++) {
        if (WORDS && SLIP_FACES == 0 && level > 0 && enters(q, 2, row)) f[0][q] = mine[q];
        const Real unshifted = f[0][q];
        shift(f, q);
        if (WORDS && enters<OPEN_FACES>(q, 0, x)) f[0][q] = unshifted;
        if (WORDS && enters<SLIP_FACES>(q, 0, x)) f[0][q] = reflected[q];
      }
      const Real* numbers = timed + level * TIMELINE;
      const int later = DEPTH - 1 - level;
      if (WORDS && words[level] != 0) {
        auto own = [&](int q) { return level > 0 ? mine[q] : widen(load_readonly(from + place(x, 0, row) + q * PITCH)); };
        const unsigned cut = cut_links(tables, words[level]);
        UNROLLED for (int q = 1; q < Q; q++) if (cut >> q & 1) f[0][q] = own(opposite(q));
        if (is_ruled(words[level])) apply_rules(tables, constants, words[level], numbers, later, x, 0, row, f[0], own);
      }
      UNROLLED for (int v = 0; v < V; v++) relax(tables, constants, numbers, later, x + v, 0, row, f[v]);
    }
    if (FILLING || !stores) return;
    UNROLLED for (int q = 0; q < Q; q++) {
      Cells<V> cells;
      UNROLLED for (int v = 0; v < V; v++) cells.value[v] = narrow<Stored>(f[v][q]);
      *reinterpret_cast<Cells<V>*>(to + place(x, 0, z - (DEPTH - 1)) + q * PITCH) = cells;
    }
  }

  INLINE void run(const Strip& strip) {
    const int unfolded = strip.columns[0] + (int(threadIdx.x % 32) - (DEPTH + V - 1) / V) * V, first = strip.rows[0] - (DEPTH - 1);
    stores = unfolded >= strip.columns[0] && unfolded < strip.columns[1];
    // Where a lane's cells would straddle the wrap, the strips next to it take one cell a lane.
    x = wraps(0) && NX % V == 0 ? fold(0, unfolded) : min(max(unfolded, 0), (NX - 1) / V * V);
    if (WORDS) next_layer = load_readonly(tables.layers + fold(2, first));
    fetch(first);
    _Pragma("unroll 1") for (int done = 0; done < 2 * (DEPTH - 1); done++) turn<true>(first + done, done / 2 + 1);
    _Pragma("unroll 1") for (int z = strip.rows[0] + DEPTH - 1; z < strip.rows[1] + DEPTH - 1; z++) turn<false>(z, DEPTH);
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, BLOCKS)
    march_strips(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed,
                 const Strip* strips, const int count, const int zone) {
  // The shuffle tells the compiler that a warp has one strip, which keeps its rows in uniform registers.
  const int warp = blockIdx.x * (BLOCK / 32) + __shfl_sync(FULL_WARP, int(threadIdx.x / 32), 0);
  if (warp >= count) return;
  const Strip strip = strips[warp];
  if (!zone_holds(zone, needs_halo(0, NX, strip.columns[0], strip.columns[1], DEPTH) || needs_halo(2, NZ, strip.rows[0], strip.rows[1], DEPTH))) return;
  if (strip.plain || !(WALLS || NX % LANE_CELLS != 0)) {
    March<LANE_CELLS, false>{from, to, tables, constants, timed}.run(strip);
  } else {
    March<1, WALLS>{from, to, tables, constants, timed}.run(strip);
  }
}

// Temporal blocking: several steps in a pass, for a thin gas in two dimensions between walls, with sums in id order.
//
// Particles lie in square tiles, in any order, with copies of all those that could reach or influence the tile within a
// pass. A block takes a tile through the pass in shared memory, finding contacts anew at every step, and passes the
// particles that end inside it to the next pass's tiles. Two forces add alike in either order, and more are added in
// the order of the ids, so the result is that of the list, bit for bit.

constexpr int EACH = TILE_CAPACITY / BLOCK;
// Contacts are sought in whole units, of which the cutoff has two fewer than half a cell. A particle's contacts
// then lie in the 2 × 2 cells around it.
constexpr int CELL_BITS = 9, HALF_CELL = 1 << (CELL_BITS - 1);
constexpr unsigned END = 0xffff;

__device__ __forceinline__ int tile_along(const Tiling& t, double x, int axis) {
  return min(max(int(x * t.per_width[axis]), 0), t.tiles[axis] - 1);
}

__device__ __forceinline__ size_t tile_number(const Tiling& t, int side, int x, int y) {
  return (size_t(side) * t.tiles[1] + y) * t.tiles[0] + x;
}

__device__ __forceinline__ unsigned& failure_of(const Tiling& t) { return t.counts[tile_number(t, 2, 0, 0)]; }

__device__ __forceinline__ void check_speed(const Tiling& t, double vx, double vy) {
  if (!(fabs(vx) <= t.fastest && fabs(vy) <= t.fastest)) failure_of(t) = 1;
}

// Calls `visit` for each of the up to four tiles that hold a position.
template <class Visit> __device__ __forceinline__ void for_holders(const Tiling& t, double px, double py, Visit visit) {
  const int left = tile_along(t, px - t.margin, 0), right = tile_along(t, px + t.margin, 0);
  const int top = tile_along(t, py + t.margin, 1);
#pragma unroll 1
  for (int x = left, y = tile_along(t, py - t.margin, 1); y <= top;) {
    visit(x, y);
    if (x++ == right) x = left, y++;
  }
}

__device__ __forceinline__ void put_in_tile(const Tiling& t, size_t tile, unsigned place, const Four& particle, unsigned id) {
  if (place >= TILE_CAPACITY) {
    failure_of(t) = 1;
    return;
  }
  t.particles[tile * TILE_CAPACITY + place] = particle;
  t.ids[tile * TILE_CAPACITY + place] = id;
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_tiles(const World w, const Tiling t) {
  const unsigned i = thread_number();
  if (i >= w.count) return;
  const View view = before_sort(w);
  const Site site = view.sites[i];
  const Motion motion = view.motions[i];
  const unsigned id = view.labels[i].id;
  check_speed(t, motion.velocity[0], motion.velocity[1]);
  for_holders(t, site.at[0], site.at[1], [&](int x, int y) {
    const size_t tile = tile_number(t, 0, x, y);
    put_in_tile(t, tile, atomicAdd(t.counts + tile, 1u), {{site.at[0], site.at[1], motion.velocity[0], motion.velocity[1]}}, id);
  });
}

// Returns the tiles' own particles to the arrays. On a single rank a particle's id is its local index.
extern "C" __global__ void __launch_bounds__(BLOCK) empty_tiles(const World w, const Tiling t, int side) {
  if (failure_of(t)) return;
  const View view = before_sort(w);
  const size_t tile = tile_number(t, side, blockIdx.x, blockIdx.y);
  for (unsigned place = threadIdx.x; place < t.counts[tile]; place += BLOCK) {
    const Four particle = t.particles[tile * TILE_CAPACITY + place];
    if (tile_along(t, particle.at[0], 0) != blockIdx.x || tile_along(t, particle.at[1], 1) != blockIdx.y) continue;
    const unsigned i = w.sorted_index[t.ids[tile * TILE_CAPACITY + place]];
    view.sites[i] = {{particle.at[0], particle.at[1], 0}, view.sites[i].kind};
    view.motions[i] = {{particle.at[2], particle.at[3], 0}, 0};
  }
}

// `tiles.rs` knows its size. The heads of the cells follow it.
struct Tile {
  double2 positions[TILE_CAPACITY], velocities[TILE_CAPACITY];
  // The place in units, 16 bits an axis, and the next particle of the cell.
  uint2 nodes[TILE_CAPACITY];
  unsigned ids[TILE_CAPACITY];
  // Particles with contacts: ten bits each for it and for two of them, and two for their number, up to 3.
  unsigned queue[TILE_CAPACITY];
  unsigned queued, outgoing[3][3], unused[2];

  // A head is the step from 1 in the high half, so that none needs clearing, and a cell's first particle.
  __device__ __forceinline__ unsigned* heads() { return reinterpret_cast<unsigned*>(this + 1); }

  // Calls `visit` for every other particle that may touch particle i. One loop takes all four cells' chains.
  template <class Visit> __device__ __forceinline__ void for_contacts(const Tiling& t, unsigned stamp, unsigned i, unsigned place, Visit visit) {
    const int x = place & 0xffff, y = place >> 16;
    const unsigned* corner = heads() + ((y - HALF_CELL) >> CELL_BITS) * t.cells[0] + ((x - HALF_CELL) >> CELL_BITS);
    unsigned long long chains = ~0ull;
#pragma unroll
    for (int cell = 0; cell < 4; cell++) {
      const unsigned head = corner[cell % 2 + cell / 2 * t.cells[0]];
      if (head >= stamp) chains = chains << 16 | (head & 0xffff);
    }
    for (unsigned j; (j = chains & 0xffff) != END;) {
      const uint2 node = nodes[j];
      const int dx = int(node.x & 0xffff) - x, dy = int(node.x >> 16) - y;
      if (dx * dx + dy * dy <= HALF_CELL * HALF_CELL && j != i) visit(j);
      chains = node.y == END ? chains >> 16 | 0xffffull << 48 : chains ^ j ^ node.y;
    }
  }

  __device__ __forceinline__ double2 drift(const World& w, double time_step, unsigned i) {
    double2 position = positions[i], velocity = velocities[i];
    position.x += velocity.x * time_step, position.y += velocity.y * time_step;
    if (position.x < 0 || position.x > w.lengths[0] || position.y < 0 || position.y > w.lengths[1]) {
      reflect(position.x, velocity.x, w.lengths[0]);
      reflect(position.y, velocity.y, w.lengths[1]);
      velocities[i] = velocity;
    }
    return positions[i] = position;
  }

  __device__ __forceinline__ void kick(const World& w, const Tiling& t, double time_step, unsigned stamp, unsigned entry) {
    const unsigned i = entry & 1023, contacts = entry >> 30;
    const double2 own = positions[i];
    Sum<false> sum;
    // One more than the id that was added last.
    unsigned done = 0;
#pragma unroll 1
    for (unsigned number = 0; number < contacts || contacts == 3; number++) {
      unsigned j = entry >> (10 + 10 * (number & 1)) & 1023;
      if (contacts == 3) {
        unsigned least = NONE;
        for_contacts(t, stamp, i, nodes[i].x, [&](unsigned other) {
          if (ids[other] >= done && ids[other] < least) least = ids[other], j = other;
        });
        if (least == NONE) break;
        done = least + 1;
      }
      sum.add_pair(w, {{own.x - positions[j].x, own.y - positions[j].y, 0}}, 0, 0);
    }
    const double opening = time_step * (1 / MASS);
    double2 velocity = velocities[i];
    velocity = {formula::kick(velocity.x, sum.force.along[0], 0, 1, opening), formula::kick(velocity.y, sum.force.along[1], 0, 1, opening)};
    check_speed(t, velocity.x, velocity.y);
    // The stretch has failed, and must not hang in a reflection.
    velocities[i] = fabs(velocity.x) + fabs(velocity.y) <= 2 * t.fastest ? velocity : double2{0, 0};
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK, 4) step_tiles(const World w, const Tiling t, int side, unsigned steps, double time_step) {
  DYNAMIC_SHARED(Tile, memory);
  Tile& tile = *memory;
  const size_t number = tile_number(t, side, blockIdx.x, blockIdx.y);
  const unsigned count = min(t.counts[number], unsigned(TILE_CAPACITY));
  if (__syncthreads_or(failure_of(t))) return;
#pragma unroll
  for (int k = 0; k < EACH; k++) {
    if (const unsigned i = threadIdx.x + k * BLOCK; i < count) {
      const Four particle = t.particles[number * TILE_CAPACITY + i];
      tile.positions[i] = {particle.at[0], particle.at[1]};
      tile.velocities[i] = {particle.at[2], particle.at[3]};
      tile.ids[i] = t.ids[number * TILE_CAPACITY + i];
    }
  }
  for (int cell = threadIdx.x; cell < t.cells[0] * t.cells[1]; cell += BLOCK) tile.heads()[cell] = 0;
  if (threadIdx.x < 9) tile.outgoing[threadIdx.x / 3][threadIdx.x % 3] = 0;
  if (threadIdx.x == 0) t.counts[number] = 0;
  __syncthreads();

  const double corner[2] = {blockIdx.x * t.width[0] - t.margin, blockIdx.y * t.width[1] - t.margin};
  // Clamping brings only copies that have left the tile's margin nearer to others, which exact forces then ignore.
  const auto units = [&](double x, int axis) {
    return min(max(int((x - corner[axis]) * t.per_unit), 0) + HALF_CELL, (t.cells[axis] << CELL_BITS) - HALF_CELL - 1);
  };
  for (unsigned step = 1; step <= steps; step++) {
    const unsigned stamp = step << 16;
    unsigned places[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) {
      if (const unsigned i = threadIdx.x + k * BLOCK; i < count) {
        const double2 position = step > 1 ? tile.drift(w, time_step, i) : tile.positions[i];
        const unsigned x = units(position.x, 0), y = units(position.y, 1);
        const unsigned before = atomicExch(tile.heads() + (y >> CELL_BITS) * t.cells[0] + (x >> CELL_BITS), stamp | i);
        places[k] = y << 16 | x;
        tile.nodes[i] = {places[k], before >= stamp ? before & 0xffff : END};
      }
    }
    if (threadIdx.x == 0) tile.queued = 0;
    __syncthreads();
    // Few particles touch another, so those are queued, and exact forces fill whole warps.
#pragma unroll
    for (int k = 0; k < EACH; k++) {
      if (const unsigned i = threadIdx.x + k * BLOCK; i < count) {
        unsigned others = 0, contacts = 0;
        tile.for_contacts(t, stamp, i, places[k], [&](unsigned j) { others = others << 10 | j, contacts++; });
        if (contacts) tile.queue[atomicAdd(&tile.queued, 1u)] = min(contacts, 3u) << 30 | (others & 0xfffff) << 10 | i;
      }
    }
    __syncthreads();
    for (unsigned place = threadIdx.x; place < tile.queued; place += BLOCK) tile.kick(w, t, time_step, stamp, tile.queue[place]);
    __syncthreads();
  }

  // Counts what goes to each tile around, reserves room for it there, and writes it.
  const auto for_destinations = [&](double2 position, auto visit) {
    if (tile_along(t, position.x, 0) != blockIdx.x || tile_along(t, position.y, 1) != blockIdx.y) return;
    for_holders(t, position.x, position.y, [&](int x, int y) {
      visit(x, y, atomicAdd(&tile.outgoing[y + 1 - blockIdx.y][x + 1 - blockIdx.x], 1u));
    });
  };
  for (unsigned i = threadIdx.x; i < count; i += BLOCK) for_destinations(tile.drift(w, time_step, i), [](int, int, unsigned) {});
  __syncthreads();
  if (const int x = threadIdx.x % 3, y = threadIdx.x / 3; y < 3 && tile.outgoing[y][x]) {
    tile.outgoing[y][x] = atomicAdd(t.counts + tile_number(t, !side, blockIdx.x + x - 1, blockIdx.y + y - 1), tile.outgoing[y][x]);
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < count; i += BLOCK) {
    const double2 position = tile.positions[i], velocity = tile.velocities[i];
    for_destinations(position, [&](int x, int y, unsigned place) {
      put_in_tile(t, tile_number(t, !side, x, y), place, {{position.x, position.y, velocity.x, velocity.y}}, tile.ids[i]);
    });
  }
}

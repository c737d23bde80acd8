// The fermion force, with its staples in one fused pass. force/staples.rs derives their terms and names them,
// force/sources.rs writes `add_vector_terms`, and arguments.rs declares `StapleJob`.
//
// All staples round the links of direction mu lie in slabs across mu that are one link thick. A block takes
// a tile of 4 x 4 x DEPTH sites of a slab, and marches through MARCH slabs. It has a thread for each site
// and each of the slab's three axes. The first staples live in shared memory and the second in registers,
// so only forces are written. Each force has one writer, and `collect` adds them in a fixed order.

using Matrix = Numbers<18>;
using Force = Numbers<8>;

// What `march` leaves for each site, direction mu and axis of its slab.
enum Part { NEAR, FAR, TO_NEXT, TO_PREVIOUS };

// The order of the sites for the slabs across mu. Eight slots, which share their lines, are a patch of 4 x 2
// sites inside a slab: in the plane (z, t) for mu = x or y, and in (x, y) for z or t.
struct Slabs {
  int mu, extent[3], plane, depth_stride, slab_stride;

  INLINE Slabs(const StapleJob& job, int mu) : mu(mu) {
    UNROLL for (int i = 0; i < 3; i++) extent[i] = job.extent[axis(i)];
    plane = extent[0] * extent[1];
    depth_stride = mu & 1 ? plane : plane * job.extent[mu];
    slab_stride = mu & 1 ? plane * extent[2] : plane;
  }
  INLINE int axis(int i) const { return i == 2 ? mu ^ 1 : (mu & 2 ^ 2) + i; }
  INLINE int in_plane(int a, int b) const { return (b & ~1) * extent[0] + 2 * a + (b & 1); }
  INLINE int in_slab(const int* at) const { return in_plane(at[0], at[1]) + at[2] * depth_stride; }
};

INLINE Numbers<1> number(real value) { return filled<1>(value); }
template <int N> INLINE void add(Numbers<N>& sum, const Numbers<N>& term, real factor = 1) {
  sum = plus_scaled(sum, number(factor), term);
}

// Where the slots of a kind of scratch begin.
INLINE unsigned rows_of(const StapleJob& job, int mu, int direction) { return ((mu & 2) * 2 + direction) * job.volume; }
INLINE unsigned parts_of(const StapleJob& job, int mu, int axis, Part part) { return ((3 * mu + axis) * 4 + part) * job.volume; }
INLINE unsigned seams_of(const StapleJob& job, int mu, int axis, Part part) { return ((3 * mu + axis) * 2 + part) * job.seam_size; }

struct Site {
  int x[4];

  // Of a box of 4 x 2 x 4 x 2 sites, which fills whole lines in both orders. It may overhang the lattice.
  INLINE bool find(const StapleJob& job, unsigned box, unsigned lane) {
    UNROLL for (int axis = 0; axis < 4; axis++) {
      const unsigned side = axis % 2 ? 2 : 4, boxes = (job.extent[axis] + side - 1) / side;
      x[axis] = box % boxes * side + lane % side;
      box /= boxes, lane /= side;
    }
    return x[0] < job.extent[0] && x[2] < job.extent[2];
  }
  INLINE int along(int axis) const { return axis == 0 ? x[0] : axis == 1 ? x[1] : axis == 2 ? x[2] : x[3]; }
  INLINE Site moved(const StapleJob& job, int axis, int step) const {
    Site site;
    UNROLL for (int k = 0; k < 4; k++) {
      const int to = x[k] + (k == axis ? step : 0);
      site.x[k] = to < 0 ? job.extent[k] - 1 : to == job.extent[k] ? 0 : to;
    }
    return site;
  }
  INLINE int in_plane(const Slabs& slabs) const { return slabs.mu < 2 ? slabs.in_plane(x[2], x[3]) : slabs.in_plane(x[0], x[1]); }
  INLINE int slot(const Slabs& slabs) const {
    return in_plane(slabs) + along(slabs.mu ^ 1) * slabs.depth_stride + along(slabs.mu) * slabs.slab_stride;
  }
  INLINE int seam_slot(const Slabs& slabs) const {
    return in_plane(slabs) + (along(slabs.mu ^ 1) + along(slabs.mu) / MARCH * slabs.extent[2]) * slabs.plane;
  }
};

// The sums over the vectors of `Line::plus_terms`, for the link that leaves a site. `link(at)` gives those along its line.
struct VectorSums {
  Matrix outer = {}, rest = {};

  template <class Link> INLINE VectorSums(const StapleJob& job, const Site& site, int direction, const Link& link) {
    // The sites from two steps back to three ahead.
    Site line[6];
    line[2] = site;
    UNROLL for (int k = 1; k >= 0; k--) line[k] = line[k + 1].moved(job, direction, -1);
    UNROLL for (int k = 3; k < 6; k++) line[k] = line[k - 1].moved(job, direction, 1);
    const auto slot = [&](int steps) { return whole_slot(line[2 + steps].x, job.extent); };
    const Numbers<4> signs = Field<real, 4>{job.signs[direction]}.load<INPUT>(slot(0));
    ROLLED for (int k = 0; k < QUARKS; k++) {
      const Quark quark = job.quarks[k];
      const real constants[3] = {job.c0, job.c1, real(quark.weight)};
      const auto vector = [&](int steps) { return Field<real, 6>{quark.vector}.load<INPUT>(slot(steps)); };
      add_vector_terms(constants, [&](int steps) { return link(line[2 + steps]); }, [&](int) { return signs; }, vector, outer, rest);
    }
  }
};

// Copies the links into the orders of the slabs, and makes the outer products there.
extern "C" __global__ void __launch_bounds__(256) arrange(const __grid_constant__ StapleJob job) {
  Site site;
  // A warp takes half of the box along z, not along t, so that it writes whole sectors in both orders.
  const unsigned lane = threadIdx.x % 8 + threadIdx.x / 16 % 4 * 8 + threadIdx.x / 8 % 2 * 32;
  if (!site.find(job, blockIdx.x, lane)) return;
  const int direction = threadIdx.x / 64;
  const unsigned from = whole_slot(site.x, job.extent);
  const Numbers<12> rows = STORED_ROWS(StoredLinks{job.links[direction]}.load<INPUT>(from));
  const Matrix outer = VectorSums(job, site, direction, [](const Site&) { return Matrix{}; }).outer;
  UNROLL for (int mu = 0; mu < 4; mu += 2) job.rows.store(rows_of(job, mu, direction) + site.slot(Slabs(job, mu)), rows);
  job.sources.store(direction * job.volume + site.slot(Slabs(job, direction)), outer);
}

constexpr int SITES = 16 * DEPTH, THREADS = 3 * SITES;
// The first staples along an axis are also needed one step beyond the tile along the other two.
constexpr int CELLS = THREADS + 4 * (16 + 8 * DEPTH);
INLINE constexpr int side(int axis) { return axis < 2 ? 4 : DEPTH; }

// A cell is a site and an axis. The first THREADS are the threads' own.
struct alignas(16) Tile {
  real first[2 * CELLS * 18];            // A, then B
  real side_forces[2 * ROUNDS * THREADS * 8];  // on the intermediate side links, for the threads that own them
  int here[CELLS], next[CELLS], previous[CELLS];  // in a slab, along the cell's axis
  int seam[SITES];
  unsigned short beside[4][THREADS];     // the cells ahead and behind along the next axis, and along the one after
  unsigned char axis[CELLS];
};
static_assert(sizeof(Tile) <= TILE_BYTES, "the launch gives too little shared memory");

// Fills the tile's tables, and tells whether this thread's site is inside the lattice. Others wrap round.
INLINE bool survey(Tile& tile, const Slabs& slabs, const int* corner) {
  const int n = threadIdx.x / SITES, site = threadIdx.x % SITES, own[3] = {site % 4, site / 4 % 4, site / 16};
  const auto describe = [&](int cell, int axis, int steps) {
    int* const tables[3] = {tile.previous, tile.here, tile.next};
    UNROLL for (int step = -1; step <= 1; step++) {
      int at[3];
      UNROLL for (int i = 0; i < 3; i++)
        at[i] = (corner[i] + own[i] + (i == axis) * steps + (i == n) * step + slabs.extent[i]) % slabs.extent[i];
      tables[step + 1][cell] = slabs.in_slab(at);
    }
    tile.axis[cell] = n;
  };
  describe(threadIdx.x, 0, 0);
  int face = THREADS;
  UNROLL for (int s = 0; s < 3; s++) UNROLL for (int k = 0; k < 4; k++) {
    const int r = (s + 1 + k / 2) % 3, step = k % 2 ? -1 : 1, stride = r == 0 ? 1 : r == 1 ? 4 : 16;
    if (s == n) {
      int cell = threadIdx.x + step * stride;
      if (own[r] + step < 0 || own[r] + step == side(r)) {
        cell = face + site % stride + site / (stride * side(r)) * stride;
        describe(cell, r, step);
      }
      tile.beside[k][threadIdx.x] = cell;
    }
    face += SITES / side(r);
  }
  if (n == 0) tile.seam[site] = slabs.in_plane(corner[0] + own[0], corner[1] + own[1]) + (corner[2] + own[2]) * slabs.plane;
  bool is_inside = true;
  UNROLL for (int i = 0; i < 3; i++) is_inside &= corner[i] + own[i] < slabs.extent[i];
  return is_inside;
}

// Asks for the lines of a slot's group. Its eight threads share them out.
template <int N> INLINE void prefetch(const Field<real, N, 8>& field, unsigned slot) {
#ifndef PENTAD_EMULATOR
  UNROLL for (int line = 0; line * 16 < field.BYTES; line += 8) {
    if ((line + slot % 8) * 16 < field.BYTES) asm volatile("prefetch.global.L2 [%0];" ::"l"(field.group(slot) + 128 * (line + slot % 8)));
  }
#endif
}

// The two side links of a staple along one axis, at the foot and at the head of its link.
struct StapleSides {
  Matrix foot, head;
  INLINE Matrix from_ahead(const Matrix& middle) const { return product_na(product_nn(foot, middle), head); }
  INLINE Matrix plus_from_behind(const Matrix& sum, const Matrix& middle) const {
    return plus_product_nn(sum, product_an(foot, middle), head);
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1) march(const __grid_constant__ StapleJob job) {
  DYNAMIC_SHARED(Tile, shared);
  Tile& tile = *shared;
  const Field<real, 18, 8> first{reinterpret_cast<char*>(tile.first)};
  const Field<real, 8, 8> side_forces{reinterpret_cast<char*>(tile.side_forces)};
  const int mu = blockIdx.z, thread = threadIdx.x, n = thread / SITES, site = thread % SITES;
  const Slabs slabs(job, mu);
  const int length = job.extent[mu], begin = blockIdx.y * MARCH, end = min(begin + MARCH, length);
  int corner[3], rest = blockIdx.x;
  UNROLL for (int i = 0; i < 3; i++) {
    const int tiles = (slabs.extent[i] + side(i) - 1) / side(i);
    corner[i] = rest % tiles * side(i), rest /= tiles;
  }
  if (rest > 0 || begin >= end) return;
  const bool is_inside = survey(tile, slabs, corner);
  __syncthreads();

  // The forces on the side links at the head of one slab are those at the foot of the next.
  Force near = {}, far = {};
  ROLLED for (int slab = begin; slab < end; slab++) {
    const int foot = slab * slabs.slab_stride, head = slab + 1 < length ? foot + slabs.slab_stride : 0;
    const auto link = [&](int direction, int slot) { return completed(job.rows.load(rows_of(job, mu, direction) + slot)); };
    const auto sides_at = [&](int axis, int at) { return StapleSides{link(slabs.axis(axis), foot + at), link(slabs.axis(axis), head + at)}; };
    // Chain 0 is U, A and C. Chain 1 is O, B and D.
    const auto middle = [&](int chain, int at) { return chain ? job.sources.load(mu * job.volume + foot + at) : link(mu, foot + at); };
    const auto own_first = [&](int chain, int axis) { return first.load(chain * CELLS + axis * SITES + site); };

    ROLLED for (int cell = thread; cell < CELLS; cell += THREADS) {
      StapleSides sides = sides_at(tile.axis[cell], tile.here[cell]);
      Matrix ahead[2];
      UNROLL for (int chain = 0; chain < 2; chain++) ahead[chain] = sides.from_ahead(middle(chain, tile.next[cell]));
      sides = sides_at(tile.axis[cell], tile.previous[cell]);
      UNROLL for (int chain = 0; chain < 2; chain++)
        first.store(chain * CELLS + cell, sides.plus_from_behind(ahead[chain], middle(chain, tile.previous[cell])));
    }
    // Loads are started before each barrier, so that the wait for them passes there.
    const int here = tile.here[thread];
    StapleSides sides = sides_at((n + 1) % 3, here);
    __syncthreads();
    if (slab + 1 < end) {
      prefetch(job.rows, rows_of(job, mu, slabs.axis(n)) + (slab + 2 < length ? head + slabs.slab_stride : 0) + here);
      if (n == 0) prefetch(job.rows, rows_of(job, mu, mu) + head + here);
      if (n == 1) prefetch(job.sources, mu * job.volume + head + here);
    }

    Matrix second[2] = {};
    ROLLED for (int round = 0; round < 2; round++) {
      const int r = (n + 1 + round) % 3, s = (n + 2 - round) % 3, owner = r * SITES + site;
      const auto first_beside = [&](int chain, int is_behind) {
        return first.load(chain * CELLS + tile.beside[2 - 2 * round + is_behind][s * SITES + site]);
      };
      Force on_foot = {}, on_head = {};
      UNROLL for (int chain = 0; chain < 2; chain++) {
        const Matrix ahead = sides.from_ahead(first_beside(chain, 0)), other = own_first(1 - chain, n);
        on_foot = plus_force_na(on_foot, ahead, other);
        on_head = plus_force_an(on_head, ahead, other);
        add(second[chain], ahead);
      }
      sides = sides_at(r, tile.previous[owner]);
      const int entry = round % ROUNDS * 2 * THREADS + owner;
      if (round == ROUNDS) {
        __syncthreads();
        add(on_foot, side_forces.load(entry)), add(on_head, side_forces.load(entry + THREADS));
      }
      side_forces.store(entry, on_foot), side_forces.store(entry + THREADS, on_head);
      UNROLL for (int chain = 0; chain < 2; chain++) second[chain] = sides.plus_from_behind(second[chain], first_beside(chain, 1));
      sides = sides_at((r + 1) % 3, here);
    }
    const Matrix outer = middle(1, here), next_outer = middle(1, tile.next[thread]);
    UNROLL for (int chain = 0; chain < 2; chain++) {
      second[chain] = scaled(number(job.c4), second[chain]);
      UNROLL for (int axis = 0; axis < 3; axis++) add(second[chain], own_first(chain, axis), axis == n ? job.c5 : job.c3);
    }
    add(second[1], outer, job.c2);
    // From here to the next barrier a thread reads only its own cell and side forces, so the next slab can begin.
    __syncthreads();

    Force near_head = {}, far_head = {};
    UNROLL for (int round = 0; round < ROUNDS; round++) {
      add(near, side_forces.load(2 * round * THREADS + thread), job.c4);
      add(near_head, side_forces.load((2 * round + 1) * THREADS + thread), job.c4);
    }
    const auto leave = [&](Part part, const Force& force) {
      if (is_inside) job.parts.store(parts_of(job, mu, n, part) + foot + here, force);
    };
    UNROLL for (int chain = 0; chain < 2; chain++) {
      const Matrix ahead = sides.from_ahead(chain ? middle(0, tile.next[thread]) : next_outer);
      const Force to_next = plus_force_na({}, ahead, second[chain]);
      near_head = plus_force_an(near_head, ahead, second[chain]);
      add(near, to_next);
      if (chain) leave(TO_NEXT, to_next);
      Matrix behind = own_first(1 - chain, n);
      add(behind, ahead, -1);
      const Force to_previous = plus_force_na({}, behind, second[chain]);
      far_head = plus_force_an(far_head, second[chain], behind);
      add(far, to_previous, -1);
      if (chain) leave(TO_PREVIOUS, to_previous);
    }
    leave(NEAR, near), leave(FAR, far);
    near = near_head, far = far_head;
  }
  if (is_inside) {
    const int seam = tile.seam[site] + (end < length ? blockIdx.y + 1 : 0) * slabs.extent[2] * slabs.plane;
    job.seams.store(seams_of(job, mu, n, NEAR) + seam, near);
    job.seams.store(seams_of(job, mu, n, FAR) + seam, far);
  }
}

// Carries all forces on a link to its foot, and updates its momentum. The loop over axes stays rolled, or
// the kernel would not fit the instruction cache. Each part is read once, and must not evict the links and the vectors.
extern "C" __global__ void __launch_bounds__(128, COLLECTORS) collect(const __grid_constant__ StapleJob job) {
  Site site;
  if (!site.find(job, blockIdx.x / 2, threadIdx.x % 64)) return;
  const int direction = blockIdx.x % 2 * 2 + threadIdx.x / 64;
  const Slabs own(job, direction), last(job, 3);
  const auto link = [&](int along, const Site& at) { return completed(job.rows.load<INPUT>(rows_of(job, 3, along) + at.slot(last))); };
  const Site end = site.moved(job, direction, 1);
  const unsigned slot = whole_slot(site.x, job.extent);
  const Matrix rest = VectorSums(job, site, direction, [&](const Site& at) { return link(direction, at); }).rest;
  Force near = plus_force_nn({}, link(direction, site), rest), far = {};
  const Field<real, 10> momenta{job.momenta[direction]};
  const Numbers<10> before = momenta.load(slot);
  ROLLED for (int i = 0; i < 3; i++) {
    const int mu = own.axis(i), axis = i == 2 ? 2 : direction & 1;
    const Site ahead = site.moved(job, mu, 1), behind = site.moved(job, mu, -1);
    const Slabs slabs(job, mu);
    near = plus_carried_n(near, link(mu, site), job.parts.load<STREAM>(parts_of(job, direction, i, TO_PREVIOUS) + ahead.slot(own)));
    near = plus_carried_a(near, link(mu, behind), job.parts.load<STREAM>(parts_of(job, direction, i, TO_NEXT) + behind.slot(own)));
    add(near, job.parts.load<STREAM>(parts_of(job, mu, axis, NEAR) + site.slot(slabs)));
    add(far, job.parts.load<STREAM>(parts_of(job, mu, axis, FAR) + end.slot(slabs)));
    if (site.along(mu) % MARCH == 0) {
      add(near, job.seams.load<STREAM>(seams_of(job, mu, axis, NEAR) + site.seam_slot(slabs)));
      add(far, job.seams.load<STREAM>(seams_of(job, mu, axis, FAR) + end.seam_slot(slabs)));
    }
  }
  momenta.store(slot, kicked(before, number(job.step), plus_carried_n(near, link(direction, site), far)));
}

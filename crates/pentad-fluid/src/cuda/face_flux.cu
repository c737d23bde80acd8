// The density and the face fluxes of listed cells, as `face_flux.rs` describes them.

INLINE constexpr int neighbour_stride(int axis) { return axis == 0 ? 1 : axis == 1 ? 3 : 9; }

// 0 below the centre, 1 level with it, and 2 above it.
INLINE constexpr int level_of(int neighbour, int axis) { return neighbour / neighbour_stride(axis) % 3; }

INLINE int is_open(const unsigned* walls, unsigned x, unsigned y, unsigned z) { return !(walls[0] & x | walls[1] & y | walls[2] & z); }

extern "C" __global__ void __launch_bounds__(THREADS)
    read_listed_fluxes(const Stored* state, const Tables tables, const unsigned* cells, const unsigned* len, Four<double>* fluxes) {
  const long long entry = thread_number();
  if (entry >= *len || cells[entry] == NONE) return;
  const Cell cell = cell_of(OWNED, cells[entry]);
  // A solid's populations may hold anything.
  const unsigned own_word = word_at(tables, cell.x, cell.y, cell.z);
  if (is_solid(own_word)) {
    fluxes[entry] = {1, 0, 0, 0};
    return;
  }
  const int own[3] = {cell.x, cell.y, cell.z};
  int indices[3][3];
  UNROLLED for (int axis = 0; axis < 3; axis++) {
    UNROLLED for (int level = 0; level < 3; level++) indices[axis][level] = fold(axis, own[axis] + level - 1);
  }
  auto index = [&](int neighbour, int axis) { return indices[axis][level_of(neighbour, axis)]; };
  auto sent = [&](int n, int q) { return widen(load_readonly(state + place(index(n, 0), index(n, 1), index(n, 2)) + q * PITCH)); };

  // The end of a thin wall may bar a path of a cell that has no cut link itself.
  const bool is_plain = !THIN_LINKS && own_word == 0;
  unsigned cut[NEIGHBOURS] = {}, walls[3] = {};
  if (!is_plain) {
    UNROLLED for (int n = 0; n < NEIGHBOURS; n++) if (Q > 9 || level_of(n, 1) == 1) {
      bool is_beyond = false;
      UNROLLED for (int axis = 0; axis < 3; axis++) is_beyond |= !wraps(axis) && level_of(n, axis) != 1 && index(n, axis) == own[axis];
      const unsigned word = word_at(tables, index(n, 0), index(n, 1), index(n, 2));
      cut[n] = is_solid(word) ? ~0u : is_beyond ? 0 : cut_links(tables, word);
    }
    UNROLLED for (int axis = 0; axis < 3; axis++) {
      const int q = upwards(axis);
      UNROLLED for (int n = 0; n < NEIGHBOURS; n++) if (level_of(n, axis) < 2) {
        walls[axis] |= ((cut[n] >> opposite(q) | cut[n + neighbour_stride(axis)] >> q) & 1) << n;
      }
    }
  }

  Real excess = 0, flux[3] = {};
  UNROLLED for (int q = 0; q < Q; q++) excess += sent(CENTRE, q);
#define ADD(axis, q, from, to, plain, through, around)                                                  \
  {                                                                                                     \
    Real share = plain;                                                                                 \
    if (!is_plain) {                                                                                    \
      const int taken = (cut[from] >> opposite(q) | cut[to] >> q) & 1 ? 0 : through;                    \
      share = taken ? Real(taken) / Real(taken + (around)) : 0;                                         \
    }                                                                                                   \
    if (share != 0) flux[axis] += share * (sent(from, q) - sent(to, opposite(q)));                      \
  }
  FOR_CROSSINGS(ADD)
  fluxes[entry] = {1 + PER_UNIT * excess, PER_UNIT * flux[0], PER_UNIT * flux[Q == 9 ? 2 : 1], PER_UNIT * flux[Q == 9 ? 1 : 2]};
}

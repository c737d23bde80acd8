// What all the fluid's kernels share: where things lie, and the rules of cut links. It follows the
// case's constants and its traced formulas.
//
// Populations lie in the order [z][y][q][x], so a cell's are a constant distance apart. Each cell also
// has a word. Bit 0 marks a solid, and bit q a cut link. With the top bit set, the rest of the word is
// the place of a record, which holds the cut links and their rules. Equal layers of words are stored once.

constexpr unsigned RULED = 1u << 31, SOLID = (1u << 30) - 1, OUTSIDE = RULED - 1;
constexpr Offset ROW = Offset(Q) * PITCH, LAYER = ROW * NY;

enum Forcing { UNFORCED, CONSTANT, TIMED, FIELD };

INLINE constexpr int opposite(int q) { return q == 0 ? 0 : ((q - 1) ^ 1) + 1; }
INLINE constexpr int cells_along(int axis) { return axis == 0 ? NX : axis == 1 ? NY : NZ; }
INLINE constexpr bool wraps(int axis) { return WRAPS >> axis & 1; }
INLINE constexpr Offset stride(int axis) { return axis == 0 ? 1 : axis == 1 ? ROW : LAYER; }
INLINE Offset place(int x, int y, int z) { return z * LAYER + y * ROW + x; }
INLINE Real rounded(Real value) { return widen(narrow<Stored>(value)); }

// The cell with this index, which may lie up to a pass's depth beyond an end. If the axis does not
// wrap, that is the cell at the end.
INLINE int fold(int axis, int index) {
  const int n = cells_along(axis);
  if (!wraps(axis)) return min(max(index, 0), n - 1);
  if (n < 256) return (index + 256 * n) % n;
  return index < 0 ? index + n : index >= n ? index - n : index;
}

// Whether population q comes through one of the `FACES` to the cells with this index along an axis. It is then one that
// was sent at the same index.
template <int FACES = OPEN_FACES | SLIP_FACES> INLINE bool enters(int q, int axis, int index) {
  const int c = velocity(q, axis);
  return c != 0 && FACES >> (2 * axis + (c < 0)) & 1 && index == (c > 0 ? 0 : cells_along(axis) - 1);
}

// The direction in which the population that reaches a cell as q was sent, before any slip face reflected it.
INLINE int sent_as(int q, int x, int y, int z) {
  if constexpr (SLIP_FACES == 0) return q;
  auto along_z = [&](int p) { return enters<SLIP_FACES>(q, 2, z) ? mirrored(p, 2) : p; };
  auto along_y = [&](int p) { return enters<SLIP_FACES>(q, 1, y) ? along_z(mirrored(p, 1)) : along_z(p); };
  return enters<SLIP_FACES>(q, 0, x) ? along_y(mirrored(q, 0)) : along_y(q);
}

// The way from a cell to the one from which population q comes. Unless `AT_FACES`, the cell is at no open or slip face.
// It is a distance between populations, or else `IN_CELLS` of the unpadded grid.
template <bool AT_FACES, bool IN_CELLS = false> INLINE Offset upstream(int q, int x, int y, int z) {
  const int index[3] = {x, y, z};
  Offset way = 0;
  UNROLLED for (int axis = 0; axis < 3; axis++) {
    const int c = velocity(q, axis), n = cells_along(axis);
    const Offset apart = !IN_CELLS ? stride(axis) : axis == 0 ? 1 : axis == 1 ? NX : NX * Offset(NY);
    if (c != 0 && !(AT_FACES && enters(q, axis, index[axis]))) way += c * apart * (wraps(axis) && index[axis] == (c > 0 ? 0 : n - 1) ? n - 1 : -1);
  }
  return way;
}

INLINE unsigned word_in_layer(const Tables& tables, unsigned layer, int x, int y) {
  return load_readonly(tables.words + (Offset(layer) * NY + y) * PITCH + x);
}

INLINE unsigned word_at(const Tables& tables, int x, int y, int z) {
  return WALLS ? word_in_layer(tables, load_readonly(tables.layers + z), x, y) : 0;
}

INLINE bool is_solid(unsigned word) { return word & 1; }
INLINE bool is_ruled(unsigned word) { return (THIN_LINKS | OPEN_LINKS | SLIP_LINKS | ADDED_LINKS | TIMED_LINKS | CURVED_LINKS | MOVING_LINKS) && word >= RULED; }

// Each record is followed by the cell's links to so many bodies that move.
INLINE const LinkRules* record_at(const Tables& tables, unsigned number) {
  if constexpr (MOVING_BODIES == 0) return tables.records + number;
  constexpr long long BYTES = sizeof(LinkRules) + MOVING_BODIES * sizeof(MovingLinks);
  return reinterpret_cast<const LinkRules*>(reinterpret_cast<const char*>(tables.records) + number * BYTES);
}

INLINE const LinkRules* record_of(const Tables& tables, unsigned word) { return record_at(tables, (word & ~RULED) >> 1); }

INLINE unsigned cut_links(const Tables& tables, unsigned word) {
  return is_ruled(word) ? load_readonly(&record_of(tables, word)->cut) : word;
}

// Loads what arrives at a cell without cut, open or reflected links. Away from a wrap, all addresses are a constant apart.
INLINE void pull(const Stored* from, int x, int y, int z, Stored* f) {
  const Stored* cell = from + place(x, y, z);
  UNROLLED for (int q = 0; q < Q; q++) f[q] = load_readonly(cell + upstream<false>(q, x, y, z) + q * PITCH);
}

// Loads what arrives at any cell. A cut link brings the cell's own opposite population.
INLINE void pull(const Stored* from, unsigned cut, int x, int y, int z, Stored* f) {
  const Offset cell = place(x, y, z);
  UNROLLED for (int q = 0; q < Q; q++) {
    const Offset source = cut >> q & 1 ? cell + (opposite(q) - q) * PITCH
                                       : cell + upstream<true>(q, x, y, z) + (SLIP_FACES ? (sent_as(q, x, y, z) - q) * PITCH : 0);
    f[q] = load_readonly(from + source + q * PITCH);
  }
}

// The force on a cell, in the step that `later` more of its pass follow. `uniform` is the force if all cells have the same.
INLINE void force_on(const Tables& tables, const Real* uniform, int x, int y, int z, Real* force, int later = 0) {
  UNROLLED for (int axis = 0; axis < 3; axis++) {
    force[axis] = FORCING == UNFORCED ? 0
                  : FORCING == FIELD  ? load_readonly(tables.field + force_place(axis, later, x, y, z))
                                      : uniform[axis];
  }
}

// Raises the density at the open links of a cell.
INLINE void raise_links(unsigned open, Real density, Real* f) {
  Real higher[Q];
  raised(f, density, higher);
  UNROLLED for (int q = 1; q < Q; q++) if (OPEN_LINKS >> q & 1) f[q] = open >> q & 1 ? rounded(higher[q]) : f[q];
}

// Adds the motion of the bodies at a cell to what their walls send back. `bent` are the cell's interpolated links.
INLINE void move_walls(const LinkRules* record, unsigned bent, const Real* timed, Real* f) {
  _Pragma("unroll 1") for (int index = 0; index < MOVING_BODIES; index++) {
    const MovingLinks* body = reinterpret_cast<const MovingLinks*>(record + 1) + index;
    const unsigned links = load_readonly(&body->links);
    if (links == 0) return;
    Real twist[6], arm[3], masses[Q];
    UNROLLED for (int part = 0; part < 6; part++) twist[part] = load_readonly(timed + load_readonly(&body->place) + part);
    UNROLLED for (int axis = 0; axis < 3; axis++) arm[axis] = load_readonly(body->arm + axis);
    dragged(twist, arm, masses);
    UNROLLED for (int q = 1; q < Q; q++) if (MOVING_LINKS >> q & 1) {
      const Real back = rounded(moving(bent >> q & 1 ? load_readonly(record->number + q) : Real(0), f[q], masses[q]));
      f[0] = links >> q & 1 ? rounded(conserving(f[0], f[q] + masses[q], back)) : f[0];
      f[q] = links >> q & 1 ? back : f[q];
    }
  }
}

// Amends the populations `f` that arrive at a cell with a record. `own(q)` is what the cell itself sent
// out in the last step. Only the directions in which the case has a rule are compiled.
template <class Own>
INLINE void apply_rules(const Tables& tables, const Constants& constants, unsigned word, const Real* timed, int later, int x, int y,
                        int z, Real* f, Own own) {
  const LinkRules* record = record_of(tables, word);
  const unsigned open = OPEN_LINKS ? load_readonly(&record->open) : 0;
  const unsigned added = ADDED_LINKS ? load_readonly(&record->added) : 0;
  const unsigned clocked = TIMED_LINKS ? load_readonly(&record->timed) : 0;
  const unsigned bent = CURVED_LINKS ? load_readonly(&record->curved) : 0;
  if (added) {
    UNROLLED for (int q = 1; q < Q; q++) if (ADDED_LINKS >> q & 1) {
      const Real sum = rounded(f[q] + load_readonly(record->number + q));
      f[q] = added >> q & 1 ? sum : f[q];
    }
  }
  if (clocked) {
    UNROLLED for (int q = 1; q < Q; q++) if (TIMED_LINKS >> q & 1) {
      const unsigned entry = load_readonly(reinterpret_cast<const unsigned*>(record->number + q));
      const Real sum = rounded(f[q] + load_readonly(timed + (clocked >> q & 1 ? entry : 0)));
      f[q] = clocked >> q & 1 ? sum : f[q];
    }
  }
  // The wave is taken now, so that the cell's own populations need no registers later.
  const int face = ABSORBS && open ? load_readonly(&record->absorbing) : -1;
  Real sent = 0;
  if (open) {
    Real mine[Q];
    UNROLLED for (int q = 0; q < Q; q++) mine[q] = own(q);
    sent = wave(face, mine);
    raise_links(open, -excess_of(mine), f);
  }
  if (bent) {
    UNROLLED for (int q = 1; q < Q; q++) if (CURVED_LINKS >> q & 1) {
      const Real back = rounded(curved(load_readonly(record->number + q), f[q], own(q), f[opposite(q)]));
      f[0] = bent >> q & 1 ? rounded(conserving(f[0], f[q], back)) : f[0];
      f[q] = bent >> q & 1 ? back : f[q];
    }
  }
  if constexpr (MOVING_BODIES > 0) move_walls(record, bent, timed, f);
  if (face >= 0) {
    Real force[3], gain = load_readonly(record->number);
    if (SWITCHED) gain *= load_readonly(timed + SWITCH);
    force_on(tables, FORCING == TIMED ? timed : constants.force, x, y, z, force, later);
    raise_links(open, absorbing(face, gain, sent, f, force), f);
  }
}

// Collides a cell in the step whose row of the timeline is `timed`, and which `later` more of its pass follow.
INLINE void relax(const Tables& tables, const Constants& constants, const Real* timed, int later, int x, int y, int z, Real* f) {
  Real force[3];
  force_on(tables, FORCING == TIMED ? timed : constants.force, x, y, z, force, later);
  collide(constants.rates, tables.viscosities, force, f);
  absorb(x, y, z, f);
  add_noise(constants, timed, x, y, z, f);
}

// Whether `depth` steps of the cells from `first` up to `end` along an axis of this length need a halo.
INLINE bool needs_halo(int axis, int length, int first, int end, int depth) {
  return (HALO_FACES >> 2 * axis & 1 && first - depth < HALO) || (HALO_FACES >> 2 * axis & 2 && end + depth > length - HALO);
}

// As `Zone::holds`.
INLINE bool zone_holds(int zone, bool is_in_boundary) { return HALO_FACES == 0 || zone == 0 || is_in_boundary == (zone == 2); }

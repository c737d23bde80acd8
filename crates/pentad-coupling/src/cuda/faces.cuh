// The profiles on the faces of a particle's cell, as in `cpu/faces.rs`.
//
// A cell among the 27 around the particle's has a level along each axis: 0 below that, 1 level with it, and 2 above. These are
// the digits of its number, so `point_of` gives them.

constexpr int OWN = DIMENSIONS == 2 ? 4 : 13;

// Beyond a face of the fluid, a neighbour is the particle's own cell.
struct Neighbourhood {
  // For each axis and level, the global index, and what it adds to a cell's place in the block.
  int indices[3][3];
  unsigned offsets[3][3];
};

INLINE constexpr int with_level(int cell, int axis, int level) { return cell + (level - point_of(cell, axis)) * stride_of(axis); }

// Whether the fluid ends along an axis.
INLINE bool has_ends(const Grid& grid, int axis) { return FACES && grid.faces[2 * axis].is_wall | grid.faces[2 * axis].is_open; }

INLINE Neighbourhood neighbourhood_of(const Grid& grid, const Walker& walker) {
  Neighbourhood around{};
  FOR_AXES UNROLLED for (int level = 0; level < 3; level++) {
    const int cell = walker.cell[axis];
    const bool stays = has_ends(grid, axis) && global_index(grid, axis, cell) == level / 2 * (grid.cells[axis] - 1);
    const int index = stays ? cell : cell + level - 1;
    around.indices[axis][level] = global_index(grid, axis, index), around.offsets[axis][level] = offset_of(grid, axis, index);
  }
  return around;
}

INLINE Four<double> fluxes_of(const World& w, const Neighbourhood& around, int cell) {
  const unsigned entry = entry_in(groups_of(w.fluxes), sum_over_axes(around.offsets, cell));
  return values_of(w.fluxes)[entry];
}

INLINE bool is_last(const World& w, const Neighbourhood& around, int cell, int axis, int side) {
  return has_ends(w.grid, axis) && around.indices[axis][point_of(cell, axis)] == side * (w.grid.cells[axis] - 1);
}

// Whether a cell ends at a face of the fluid whose velocity is given.
INLINE bool meets_face(const World& w, const Neighbourhood& around, int cell, int axis, int side) {
  return is_last(w, around, cell, axis, side) && w.grid.faces[2 * axis + side].is_wall;
}

INLINE bool meets_body(const World& w, const Neighbourhood& around, int cell, int axis, int side) {
  return BODIES && w.walls[sum_over_axes(around.offsets, cell)] >> (2 * axis + side) & 1;
}

// A face's velocity along an axis, between a cell and the next along that axis.
INLINE double sliding(const World& w, const Neighbourhood& around, int face, int cell, int along) {
  double sum = 0;
  UNROLLED for (int step = 0; step < 2; step++) {
    unsigned place = w.grid.faces[face].first;
    FOR_AXES place += w.grid.faces[face].strides[axis] * around.indices[axis][point_of(cell + step * stride_of(along), axis)];
    sum += w.face_velocities[3 * size_t(place) + along];
  }
  return 0.5 * sum;
}

// The flux through a cell's upper face, which is no wall.
INLINE double flux_of(const World& w, const Neighbourhood& around, int cell, int axis) {
  double flux = fluxes_of(w, around, cell).at[1 + axis];
  UNROLLED for (int face = 0; face < 2 * DIMENSIONS; face++) {
    if (face / 2 != axis && meets_face(w, around, cell, face / 2, face % 2)) flux += DRAGGED * sliding(w, around, face, cell, axis);
  }
  return flux;
}

INLINE void find_profile(const World& w, const Neighbourhood& around, int axis, int side, double* profile) {
  if (meets_body(w, around, OWN, axis, side) || is_last(w, around, OWN, axis, side)) return;
  const int lower = with_level(OWN, axis, side), upper = lower + stride_of(axis);
  profile[0] = flux_of(w, around, lower, axis);
  UNROLLED for (int turn = 1; turn < 3; turn++) {
    const int along = (axis + turn) % 3;
    if (along >= DIMENSIONS) continue;
    double beside[2] = {}, walls[2] = {1, 1};
    UNROLLED for (int way = 0; way < 2; way++) {
      const int next = with_level(lower, along, 2 * way);
      if (meets_face(w, around, lower, along, way)) {
        beside[way] = sliding(w, around, 2 * along + way, lower, axis);
      } else if (!(meets_body(w, around, lower, along, way) || meets_body(w, around, upper, along, way) || meets_body(w, around, next, axis, 1))) {
        beside[way] = flux_of(w, around, next, axis), walls[way] = 0;
      }
    }
    formula::slope(profile[0], beside, walls, profile + turn);
  }
}

// The flow of `reconstruction.rs` at a particle.
INLINE void reconstruct(const World& w, const Walker& walker, double* flow) {
  const Neighbourhood around = neighbourhood_of(w.grid, walker);
  double faces[18] = {}, is_passed[6] = {}, offset[3] = {};
  bool is_any_passed = false;
  FOR_AXES UNROLLED for (int side = 0; side < 2; side++) {
    find_profile(w, around, axis, side, faces + 3 * (2 * axis + side));
    const bool passes = w.grid.faces[2 * axis + side].is_passable && is_last(w, around, OWN, axis, side);
    is_passed[2 * axis + side] = passes, is_any_passed |= passes;
  }
  if (is_any_passed) formula::complete(is_passed, faces);
  FOR_AXES offset[axis] = walker.position[axis] - (walker.cell[axis] + 0.5);
  formula::velocity(faces, offset, fluxes_of(w, around, OWN).at[0], flow);
}

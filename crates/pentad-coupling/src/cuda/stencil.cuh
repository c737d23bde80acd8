// A particle among the cells: its moves between walls, and its stencil, as in `cpu/chunk.rs` and `cpu/stencils.rs`.
// Every loop is unrolled, so that the small arrays stay in registers.

#define UNROLLED _Pragma("unroll")
#define INLINE __device__ __forceinline__
#define FOR_AXES UNROLLED for (int axis = 0; axis < DIMENSIONS; axis++)
#define FOR_CELLS UNROLLED for (int cell = 0; cell < STENCIL; cell++)

struct Walker {
  int cell[3];
  double position[3], velocity[3], displacement[3];
};

INLINE Four<double>* values_of(const List& list) { return reinterpret_cast<Four<double>*>(list.values); }

INLINE const uint2* groups_of(const List& list) { return reinterpret_cast<const uint2*>(list.groups); }

INLINE constexpr int stride_of(int axis) { return axis == 0 ? 1 : axis == 1 ? POINTS : POINTS * POINTS; }

INLINE constexpr int point_of(int cell, int axis) { return cell / stride_of(axis) % POINTS; }

// What its cells have is made of what their points along each axis have.
struct Stencil {
  // What the points add to a cell's place in the block, and to the number of its random bit.
  unsigned offsets[3][3], bit_numbers[3][3];
  // A bit for each cell that lies behind a wall.
  unsigned blocked;
  double weights[3][3], factors[2], of_faces[3];
};

INLINE unsigned sum_over_axes(const unsigned (&of_points)[3][3], int cell) {
  unsigned sum = 0;
  FOR_AXES sum += of_points[axis][point_of(cell, axis)];
  return sum;
}

INLINE unsigned place_of(const Stencil& stencil, int cell) { return sum_over_axes(stencil.offsets, cell); }

INLINE double weight_of(const Stencil& stencil, int cell) {
  double weight = 1;
  FOR_AXES weight *= stencil.weights[axis][point_of(cell, axis)];
  return weight * (stencil.blocked >> cell & 1 ? stencil.factors[1] : stencil.factors[0]);
}

INLINE bool touches(const Stencil& stencil, int cell) { return !(stencil.blocked >> cell & 1) && weight_of(stencil, cell) > 0; }

// The weight of the cells near walls.
INLINE double nearness(const World& w, const Stencil& stencil) {
  double sum = 0;
  FOR_CELLS sum += w.near_walls[place_of(stencil, cell)] ? weight_of(stencil, cell) : 0;
  return sum;
}

INLINE int global_index(const Grid& grid, int axis, int index) {
  const int cells = grid.cells[axis];
  return index >= 0 && index < cells ? index : (index % cells + cells) % cells;
}

INLINE unsigned offset_of(const Grid& grid, int axis, int index) {
  const int local = grid.is_split[axis] ? min(max(index - grid.first[axis], 0), grid.size[axis] - 1) : global_index(grid, axis, index);
  return unsigned(local) * (axis == 0 ? 1u : axis == 1 ? unsigned(grid.size[0]) : unsigned(grid.size[0]) * grid.size[1]);
}

INLINE int cell_at(const Grid& grid, int axis, double position) {
  const int cell = int(floor(position));
  return grid.wraps[axis] ? cell : min(max(cell, 0), grid.cells[axis] - 1);
}

INLINE unsigned walls_of(const World& w, const int* cell) {
  if (!BODIES) return 0;
  unsigned place = 0;
  FOR_AXES place += offset_of(w.grid, axis, cell[axis]);
  return w.walls[place];
}

INLINE bool is_slow(const Grid& grid, const double* v) {
  return (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]) * (grid.time_step * grid.time_step) < LONGEST_MOVE * LONGEST_MOVE;
}

// Moves a particle for half a step, one axis after the other. A wall mirrors the move and the velocity, and a face that the fluid may
// pass ends the move.
INLINE void half_step(const World& w, Walker& walker, const double* velocity) {
  FOR_AXES {
    const double speed = velocity[axis];
    const int cell = walker.cell[axis], side = speed > 0;
    const double sign = 2 * side - 1;
    double length = 0.5 * w.grid.time_step * speed;
    const bool is_body = walls_of(w, walker.cell) >> (2 * axis + side) & 1;
    const bool is_end = !w.grid.wraps[axis] && cell == side * (w.grid.cells[axis] - 1);
    const double gap = double(cell + side) - walker.position[axis] - (is_body ? sign * MARGIN : 0.0);
    if (sign * length > sign * gap) {
      if (OUTLETS && is_end && (side ? w.grid.faces[2 * axis + 1].is_passable : w.grid.faces[2 * axis].is_passable)) length = gap;
      else if (is_body || is_end) length = 2 * gap - length, walker.velocity[axis] = -walker.velocity[axis];
      else walker.cell[axis] += 2 * side - 1;
    }
    walker.position[axis] += length;
    walker.displacement[axis] += length;
  }
}

// Deals with a particle that has reached a face which the fluid may pass, in the middle of its step. At an outlet it has left, and
// stays there. Elsewhere it is reflected. Returns whether it has left.
INLINE bool meet_outlets(const World& w, Walker& walker, double* drift) {
  UNROLLED for (int number = 0; number < 2 * DIMENSIONS; number++) {
    const Face& face = w.grid.faces[number];
    const int across = number / 2, side = number % 2;
    if (!face.is_passable || fabs(walker.position[across] - side * w.grid.cells[across]) >= MARGIN) continue;
    unsigned place = face.first;
    FOR_AXES place += face.strides[axis] * global_index(w.grid, axis, walker.cell[axis]);
    if ((side - 0.5) * (face.is_open ? drift[across] : w.face_velocities[3 * size_t(place) + across]) > 0) {
      FOR_AXES walker.velocity[axis] = drift[axis] = 0, walker.displacement[axis] *= axis == across;
      return true;
    }
    if ((side - 0.5) * drift[across] > 0) walker.velocity[across] = -walker.velocity[across], drift[across] = -drift[across];
  }
  return false;
}

// Takes a particle to the middle of its step, unless it is a ghost or too fast.
INLINE bool go_midway(const World& w, const Kinematics& record, Walker& walker) {
  walker = {};
  FOR_AXES {
    walker.position[axis] = record.position[axis] * (1 / w.grid.spacing);
    walker.velocity[axis] = record.velocity[axis] * (1 / w.grid.speed);
    walker.cell[axis] = cell_at(w.grid, axis, walker.position[axis]);
  }
  if (record.id == NONE || !is_slow(w.grid, walker.velocity)) return false;
  // A particle that is within rounding of a fluid cell counts as being in it.
  for (int corner = 0; corner < 1 << DIMENSIONS && walls_of(w, walker.cell) & SOLID; corner++) {
    int near[3] = {};
    FOR_AXES near[axis] = cell_at(w.grid, axis, walker.position[axis] + (corner >> axis & 1 ? MARGIN : -MARGIN));
    if (!(walls_of(w, near) & SOLID)) FOR_AXES walker.cell[axis] = near[axis];
  }
  half_step(w, walker, walker.velocity);
  return true;
}

// A bit for each cell to which some shortest way along the axes leads through no wall.
INLINE unsigned reached_cells(const World& w, const Stencil& stencil, const int (&sides)[3][3]) {
  unsigned walls[STENCIL], reached = 0;
  FOR_CELLS {
    walls[cell] = w.walls[place_of(stencil, cell)];
    if (cell == 0) reached = !(walls[0] & SOLID);
    FOR_AXES if (const int point = point_of(cell, axis)) {
      const int before = cell - point * stride_of(axis);
      reached |= (reached >> before & ~walls[before] >> (2 * axis + sides[axis][point]) & 1) << cell;
    }
  }
  return reached;
}

INLINE Stencil stencil_of(const World& w, const Walker& walker) {
  Stencil stencil{{}, {}, 0, {}, {1, 1}};
  const unsigned walls = walls_of(w, walker.cell);
  // Of each axis and point: its side of the own cell, its global index, and whether it lies beyond a face that is a wall.
  int sides[3][3] = {}, indices[3][3] = {};
  bool beyond[3][3] = {};
  FOR_AXES {
    const int cell = walker.cell[axis], own = indices[axis][0] = global_index(w.grid, axis, cell);
    const double offset = walker.position[axis] - (cell + 0.5);
    double open[2] = {}, blocked[2] = {};
    stencil.offsets[axis][0] = offset_of(w.grid, axis, cell);
    stencil.bit_numbers[axis][0] = own % 3 * stride_of(axis);
    UNROLLED for (int point = 1; point < POINTS; point++) {
      const int side = sides[axis][point] = (offset > 0) == (point == 1);
      const bool is_last = own == side * (w.grid.cells[axis] - 1);
      const bool is_open = is_last && (side ? w.grid.faces[2 * axis + 1].is_open : w.grid.faces[2 * axis].is_open);
      const bool is_wall = is_last && (side ? w.grid.faces[2 * axis + 1].is_wall : w.grid.faces[2 * axis].is_wall);
      const int index = is_open || is_wall ? cell : cell + 2 * side - 1;
      beyond[axis][point] = is_wall, indices[axis][point] = global_index(w.grid, axis, index);
      open[point - 1] = is_open, blocked[point - 1] = is_wall || walls >> (2 * axis + side) & 1;
      stencil.offsets[axis][point] = offset_of(w.grid, axis, index);
      stencil.bit_numbers[axis][point] = (own + 2 - side) % 3 * stride_of(axis);
    }
    formula::axis_weights(fabs(offset), open, blocked, stencil.weights[axis]);
  }
  if (FACES) FOR_CELLS FOR_AXES stencil.blocked |= unsigned(beyond[axis][point_of(cell, axis)]) << cell;
  if (BODIES) stencil.blocked |= ~reached_cells(w, stencil, sides) & (1u << STENCIL) - 1;
  if (stencil.blocked == 0) return stencil;
  double behind = 0;
  FOR_CELLS if (stencil.blocked >> cell & 1) behind += weight_of(stencil, cell);
  formula::wall_factors(behind, stencil.factors);
  // A cell beyond several faces has the velocity of the last.
  if (FACES) FOR_CELLS {
    int number = -1;
    FOR_AXES if (beyond[axis][point_of(cell, axis)]) number = 2 * axis + sides[axis][point_of(cell, axis)];
    if (number < 0) continue;
    unsigned place = w.grid.faces[number].first;
    FOR_AXES place += w.grid.faces[number].strides[axis] * indices[axis][point_of(cell, axis)];
    FOR_AXES stencil.of_faces[axis] += weight_of(stencil, cell) * w.face_velocities[3 * size_t(place) + axis];
  }
  return stencil;
}

// A particle among the cells: its moves between walls, and the corners that it touches, as in `cpu/chunk.rs`.
// Every loop is unrolled, so that the small arrays stay in registers.

#define UNROLLED _Pragma("unroll")
#define INLINE __device__ __forceinline__
#define FOR_AXES UNROLLED for (int axis = 0; axis < DIMENSIONS; axis++)
#define FOR_CORNERS UNROLLED for (int corner = 0; corner < 1 << DIMENSIONS; corner++)

constexpr unsigned NONE = ~0u;

struct Walker {
  int cell[3];
  double position[3], velocity[3], displacement[3];
};

struct Stencil {
  unsigned cells[8], parity;
  double weights[8], of_faces[3];
};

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

// Moves a particle for half a step, one axis after the other. A wall mirrors the move and the velocity.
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
      if (is_body || is_end) length = 2 * gap - length, walker.velocity[axis] = -walker.velocity[axis];
      else walker.cell[axis] += 2 * side - 1;
    }
    walker.position[axis] += length;
    walker.displacement[axis] += length;
  }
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

INLINE Stencil stencil_of(const World& w, const Walker& walker) {
  double distances[3] = {}, blocked[8] = {};
  int sides[3] = {}, indices[3][2] = {};
  unsigned offsets[3][2] = {}, beyond = 0, parity = 0;
  FOR_AXES {
    const int cell = walker.cell[axis];
    const double offset = walker.position[axis] - (cell + 0.5);
    const int side = sides[axis] = offset > 0;
    const bool is_last = global_index(w.grid, axis, cell) == side * (w.grid.cells[axis] - 1);
    const bool is_open = is_last && (side ? w.grid.faces[2 * axis + 1].is_open : w.grid.faces[2 * axis].is_open);
    const bool is_wall = is_last && (side ? w.grid.faces[2 * axis + 1].is_wall : w.grid.faces[2 * axis].is_wall);
    parity |= (global_index(w.grid, axis, cell) & 1) << axis;
    beyond |= unsigned(is_wall) << axis;
    distances[axis] = is_open ? 0.0 : fabs(offset);
    indices[axis][0] = cell, indices[axis][1] = is_open || is_wall ? cell : cell + 2 * side - 1;
    offsets[axis][0] = offset_of(w.grid, axis, cell), offsets[axis][1] = offset_of(w.grid, axis, indices[axis][1]);
  }
  Stencil stencil{{}, parity};
  unsigned walls[8] = {}, reached = 0;
  FOR_CORNERS {
    FOR_AXES stencil.cells[corner] += offsets[axis][corner >> axis & 1];
    if (BODIES) walls[corner] = w.walls[stencil.cells[corner]];
    if (corner == 0) reached = !(walls[0] & SOLID);
    // A corner is in reach if some way along the cube's edges leads there through no wall.
    FOR_AXES if (corner >> axis & 1) {
      const int before = corner ^ 1 << axis;
      reached |= (reached >> before & ~walls[before] >> (2 * axis + sides[axis]) & 1) << corner;
    }
    blocked[corner] = corner & beyond || !(reached >> corner & 1);
  }
  formula::weights(distances, blocked, stencil.weights);
  FOR_CORNERS {
    if (blocked[corner] == 1 || stencil.weights[corner] <= 0) stencil.cells[corner] = NONE;
    FOR_AXES if ((corner & beyond) >> axis == 1) {
      const Face face = sides[axis] ? w.grid.faces[2 * axis + 1] : w.grid.faces[2 * axis];
      unsigned place = face.first;
      UNROLLED for (int a = 0; a < DIMENSIONS; a++) place += face.strides[a] * global_index(w.grid, a, indices[a][corner >> a & 1]);
      UNROLLED for (int a = 0; a < DIMENSIONS; a++) stencil.of_faces[a] += stencil.weights[corner] * w.face_velocities[3 * size_t(place) + a];
    }
  }
  return stencil;
}

// The temperature, with a thread for each cell. Its arrays lie in the order [z][y][x], and `transport` in [z][y][component][x].

INLINE Offset heat_place(Cell cell) { return (Offset(cell.z) * NY + cell.y) * NX + cell.x; }
INLINE Offset carried_place(Cell cell, int part) { return ((Offset(cell.z) * NY + cell.y) * COMPONENTS + part) * NX + cell.x; }

INLINE int axis_of(int part) { return DIMENSIONS == 2 ? 2 * part : part; }
INLINE int index_along(Cell cell, int axis) { return axis == 0 ? cell.x : axis == 1 ? cell.y : cell.z; }
INLINE Offset cells_apart(int axis) { return axis == 0 ? 1 : axis == 1 ? NX : NX * Offset(NY); }
INLINE Offset carried_apart(int axis) { return axis == 0 ? 1 : cells_apart(axis) * COMPONENTS; }

// As `Layout::is_at_opening`.
INLINE bool is_at_opening(Cell cell, int axis) {
  const int index = index_along(cell, axis);
  return (PERMEABLE >> 2 * axis & ((index == 0) | (index + 1 == cells_along(axis)) << 1)) != 0;
}

// The mass flux through the face of the domain at a cell, across one of the case's axes.
INLINE Real flux_through_end(const HeatTables& tables, Cell cell, unsigned word, int component) {
  Real own[2] = {}, spreading = 0;
  UNROLLED for (int part = 0; part < DIMENSIONS; part++) {
    const int axis = axis_of(part), index = index_along(cell, axis);
    const Real* carried = tables.transport + carried_place(cell, part);
    const Real lower = word >> 4 * axis & 2 ? load_readonly(carried + (fold(axis, index - 1) - index) * carried_apart(axis)) : 0;
    const Real upper = word >> 4 * axis & 4 ? load_readonly(carried) : 0;
    if (part == component) own[0] = lower, own[1] = upper;
    if (!is_at_opening(cell, axis)) spreading += upper - lower;
  }
  return through_end(index_along(cell, axis_of(component)) > 0, own, spreading);
}

// The heat that a cell gains in a unit of time from its source, its neighbours and its walls, and the share that it takes up.
INLINE Real heat_rate(const Real* values, const HeatTables& tables, const Stage& stage, Cell cell, Real& share) {
  const Offset own = heat_place(cell);
  const unsigned word = load_readonly(tables.words + own);
  Real rate = SOURCE_FIELD ? load_readonly(tables.source + own) : stage.source;
  rate = word & FLUID ? rate : 0;
  UNROLLED for (int part = 0; part < DIMENSIONS; part++) {
    const int axis = axis_of(part), index = index_along(cell, axis);
    Real line[5], flow[2], eddies[3] = {};
    UNROLLED for (int step = -2; step <= 2; step++) {
      const int way = step == 0 ? 0 : fold(axis, index + step) - index;
      line[step + 2] = load_readonly(values + own + way * cells_apart(axis));
      if (step >= -1 && step <= 1) {
        const Real* carried = tables.transport + carried_place(cell, 0) + way * carried_apart(axis);
        if (step < 1) flow[step + 1] = load_readonly(carried + part * NX);
        if (COMPONENTS > DIMENSIONS) eddies[step + 1] = load_readonly(carried + DIMENSIONS * NX);
      }
    }
    rate += exchange(line, word >> 4 * axis, flow, stage.diffusivity, eddies);
  }
  share = 1;
  if (word & AT_WALL) {
    const HeatCell record = tables.cells[load_readonly(tables.records + own)];
    _Pragma("unroll 1") for (unsigned number = record.first; number < record.first + record.count; number++) {
      const HeatLink link = tables.links[number];
      const Real flow = PERMEABLE && link.numbers[2] != 0 ? flux_through_end(tables, cell, word, link.component) : 0;
      rate += gain(link.numbers, tables.wall_values + 2 * Offset(link.slot), stage.progress, load_readonly(values + own), flow);
    }
    share = damping(record.stiffness, stage.duration);
  }
  return rate;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    take_stage(const Real* read, const HeatTables tables, const Stage stage, Real* written, Real* remainders, const int is_second) {
  const Cell cell = cell_of(OWNED, Offset(thread_number()));
  if (!cell.exists) return;
  const Offset own = heat_place(cell);
  Real share, state[2] = {is_second ? written[own] : load_readonly(read + own), remainders[own]};
  const Real rate = heat_rate(read, tables, stage, cell, share);
  if (is_second) correct(state, rate * share, stage.duration);
  else predict(state, rate * share, stage.duration);
  written[own] = state[0], remainders[own] = state[1];
}

extern "C" __global__ void __launch_bounds__(THREADS)
    read_cells(const Real* values, const HeatTables tables, const Stage stage, const int* cells, const int count, Real* out) {
  const long long number = thread_number();
  if (number >= count) return;
  const Cell cell = {cells[3 * number], cells[3 * number + 1], cells[3 * number + 2], true};
  Real share;
  const Real rate = heat_rate(values, tables, stage, cell, share);
  out[5 * number] = values[heat_place(cell)], out[5 * number + 1] = rate - rate * share;
  UNROLLED for (int part = 0; part < 3; part++) {
    const bool is_open = part < DIMENSIONS && is_at_opening(cell, axis_of(part));
    out[5 * number + 2 + part] = is_open ? flux_through_end(tables, cell, tables.words[heat_place(cell)], part) : 0;
  }
}

// Each thread's sum, lowest and highest temperature over the owned fluid cells that it strides through.
extern "C" __global__ void __launch_bounds__(THREADS) sum_heat(const Real* values, const HeatTables tables, double* out) {
  double sum = 0, lowest = NO_LOWEST, highest = -NO_LOWEST;
  _Pragma("unroll 4") for (long long own = thread_number(); own < NX * (long long)NY * NZ; own += (long long)gridDim.x * THREADS) {
    const double value = load_readonly(values + own);
    if (load_readonly(tables.words + own) & FLUID) {
      sum += value, lowest = value < lowest ? value : lowest, highest = value > highest ? value : highest;
    }
  }
  out[3 * thread_number()] = sum, out[3 * thread_number() + 1] = lowest, out[3 * thread_number() + 2] = highest;
}

// Copies a region of an array into a message, or out of it.
extern "C" __global__ void copy_region(Real* array, const Region region, Real* message, const int unpacks) {
  const Cell cell = cell_of(region, thread_number());
  if (!cell.exists) return;
  if (unpacks) array[heat_place(cell)] = message[thread_number()];
  else message[thread_number()] = array[heat_place(cell)];
}

// Renews a source that changes in time. `origin` is the global cell of the first local one.
extern "C" __global__ void fill_source(const Region origin, const double time, Real* source) {
  const Cell cell = cell_of(Region{{0, 0, 0}, {NX, NY, NZ}}, Offset(thread_number()));
  if (!cell.exists) return;
  const int local[3] = {cell.x, cell.y, cell.z};
  double position[3];
  UNROLLED for (int axis = 0; axis < 3; axis++) position[axis] = (origin.start[axis] + local[axis]) % origin.size[axis];
  source[heat_place(cell)] = Real(source_at(position, time));
}

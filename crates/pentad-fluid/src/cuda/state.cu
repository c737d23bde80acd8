// Reads, writes and measures the state between passes, and works out what changes in time.

INLINE bool is_fluid(const Tables& tables, Cell cell) { return !is_solid(word_at(tables, cell.x, cell.y, cell.z)); }

// The density's excess and the velocity of a cell with the populations `f`. They are zero in a solid, whatever those hold.
INLINE void flow_of(const Real* f, const Tables& tables, const Constants& constants, Cell cell, Real* out) {
  Real force[3];
  force_on(tables, constants.force, cell.x, cell.y, cell.z, force);
  flow(force, f, out);
  const bool fluid = is_fluid(tables, cell);
  UNROLLED for (int part = 0; part < 4; part++) out[part] = fluid ? out[part] : 0;
}

INLINE void flow_in(const Stored* state, const Tables& tables, const Constants& constants, Cell cell, Real* out) {
  Real f[Q];
  UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(load_readonly(state + place(cell.x, cell.y, cell.z) + q * PITCH));
  flow_of(f, tables, constants, cell, out);
}

extern "C" __global__ void read_populations(const Stored* state, const Tables tables, const Constants, const Region region, Stored* out) {
  const Cell cell = cell_of(region, thread_number());
  if (!cell.exists) return;
  const bool fluid = is_fluid(tables, cell);
  for (int q = 0; q < Q; q++) out[thread_number() * Q + q] = fluid ? state[place(cell.x, cell.y, cell.z) + q * PITCH] : Stored{};
}

extern "C" __global__ void write_populations(Stored* state, const Tables, const Constants, const Region region, const Stored* in) {
  const Cell cell = cell_of(region, thread_number());
  if (!cell.exists) return;
  for (int q = 0; q < Q; q++) state[place(cell.x, cell.y, cell.z) + q * PITCH] = in[thread_number() * Q + q];
}

extern "C" __global__ void read_flow(const Stored* state, const Tables tables, const Constants constants, const Region region, Real* out) {
  const Cell cell = cell_of(region, thread_number());
  if (!cell.exists) return;
  Real values[4];
  flow_in(state, tables, constants, cell, values);
  UNROLLED for (int part = 0; part < 4; part++) out[thread_number() * 4 + part] = values[part];
}

extern "C" __global__ void write_flow(Stored* state, const Tables tables, const Constants constants, const Region region, const Real* in) {
  const Cell cell = cell_of(region, thread_number());
  if (!cell.exists) return;
  Real f[Q], force[3];
  force_on(tables, constants.force, cell.x, cell.y, cell.z, force);
  equilibrium(force, in + thread_number() * 4, f);
  UNROLLED for (int q = 0; q < Q; q++) state[place(cell.x, cell.y, cell.z) + q * PITCH] = narrow<Stored>(f[q]);
}

// Reads a field of the whole grid, or moves each cell's equilibrium to its values and leaves the stress.
extern "C" __global__ void transfer_view(Stored* state, const Tables tables, const Constants constants, const View view, Real* values,
                                      const unsigned writes) {
  const Cell cell = cell_of(Region{{0, 0, 0}, {NX, NY, NZ}}, thread_number());
  if (!cell.exists) return;
  Real present[4], wanted[4], before[Q], after[Q];
  flow_in(state, tables, constants, cell, present);
  UNROLLED for (int part = 0; part < 4; part++) {
    wanted[part] = present[part];
    UNROLLED for (unsigned component = 0; component < 3; component++) if (component < view.count && view.parts[component] == part) {
      Real& value = values[thread_number() * view.count + component];
      if (writes) wanted[part] = Real(value / view.scale - view.offset);
      else value = Real((view.offset + present[part]) * view.scale);
    }
  }
  if (!writes || !is_fluid(tables, cell)) return;
  const Real no_force[3] = {};
  equilibrium(no_force, present, before);
  equilibrium(no_force, wanted, after);
  Stored* f = state + place(cell.x, cell.y, cell.z);
  UNROLLED for (int q = 0; q < Q; q++) f[q * PITCH] = narrow<Stored>(widen(f[q * PITCH]) + (after[q] - before[q]));
}

// The last of the totals is a maximum.
INLINE double combine(int part, double a, double b) { return part == TOTALS - 1 ? (a < b ? b : a) : a + b; }

// Writes the block's sums, in a fixed order, into its room for TOTALS.
template <int SUMS, class T> INLINE void reduce_block(const T* values, double* out) {
  __shared__ double warps[SUMS][THREADS / 32];
  UNROLLED for (int part = 0; part < SUMS; part++) {
    double total = values[part];
    UNROLLED for (int gap = 16; gap > 0; gap /= 2) total = combine(part, total, __shfl_xor_sync(FULL_WARP, total, gap));
    if (threadIdx.x % 32 == 0) warps[part][threadIdx.x / 32] = total;
  }
  __syncthreads();
  if (threadIdx.x >= SUMS) return;
  double total = warps[threadIdx.x][0];
  for (int warp = 1; warp < THREADS / 32; warp++) total = combine(threadIdx.x, total, warps[threadIdx.x][warp]);
  out[blockIdx.x * (long long)TOTALS + threadIdx.x] = total;
}

// Leaves the totals of the owned cells that the block's threads stride through. `find(cell, values)` gives a cell's flow.
template <class Find> INLINE void sum_flow(double* out, Find find) {
  constexpr Region owned = OWNED;
  Real totals[TOTALS] = {};
  for (Offset number = thread_number(); cell_of(owned, number).exists; number += Offset(gridDim.x) * THREADS) {
    Real values[4];
    find(cell_of(owned, number), values);
    tally(values, totals);
  }
  reduce_block<TOTALS>(totals, out);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    sum_totals(const Stored* state, const Tables tables, const Constants constants, double* out) {
  sum_flow(out, [&](Cell cell, Real* values) { flow_in(state, tables, constants, cell, values); });
}

// One block joins the totals of so many.
extern "C" __global__ void __launch_bounds__(THREADS) finish_totals(const double* blocks, const int count, double* out) {
  double totals[TOTALS] = {};
  for (int block = threadIdx.x; block < count; block += THREADS) {
    UNROLLED for (int part = 0; part < TOTALS; part++) totals[part] = combine(part, totals[part], blocks[block * TOTALS + part]);
  }
  reduce_block<TOTALS>(totals, out);
}

// So many `lanes` of a warp take a line of owned cells along `axis`. They sum the coarse and the fine part of the
// momentum along it, with the opposite sign in every other cell, and count the fluid cells.
extern "C" __global__ void __launch_bounds__(THREADS)
    sum_staggered(const Stored* state, const Tables tables, const Constants constants, const int axis, const int lanes,
                  double* out) {
  Region lines = OWNED;
  const int start = lines.start[axis], end = start + lines.size[axis];
  lines.size[axis] = 1;
  const long long line = thread_number() / lanes;
  Cell cell = cell_of(lines, line);
  double sums[3] = {};
  for (int index = start + threadIdx.x % lanes; cell.exists && index < end; index += lanes) {
    (axis == 0 ? cell.x : axis == 1 ? cell.y : cell.z) = index;
    Real values[4];
    double parts[2];
    flow_in(state, tables, constants, cell, values);
    summable_momentum(values[0], index % 2 == 0 ? values[1 + axis] : -values[1 + axis], parts);
    sums[0] += parts[0], sums[1] += parts[1], sums[2] += is_fluid(tables, cell);
  }
  UNROLLED for (int part = 0; part < 3; part++) {
    for (int gap = lanes / 2; gap > 0; gap /= 2) sums[part] += __shfl_xor_sync(FULL_WARP, sums[part], gap);
    if (cell.exists && threadIdx.x % lanes == 0) out[3 * line + part] = sums[part];
  }
}

// Gives the cells of each line along `axis` more momentum along it, with the same signs.
extern "C" __global__ void add_staggered(Stored* state, const int axis, const Real* momenta) {
  const Cell cell = cell_of(Region{{0, 0, 0}, {NX, NY, NZ}}, thread_number());
  if (!cell.exists) return;
  const Offset line = axis == 0 ? Offset(cell.z) * NY + cell.y : Offset(axis == 1 ? cell.z : cell.y) * NX + cell.x;
  const Real momentum = (axis == 0 ? cell.x : axis == 1 ? cell.y : cell.z) % 2 == 0 ? momenta[line] : -momenta[line];
  Stored* stored = state + place(cell.x, cell.y, cell.z);
  Real along[Q], f[Q];
  UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(stored[q * PITCH]), along[q] = velocity(q, axis) * momentum;
  pushed(along, f);
  UNROLLED for (int q = 1; q < Q; q++) if (velocity(q, axis) != 0) stored[q * PITCH] = narrow<Stored>(f[q]);
}

// The momentum that the contacts from starts[block] to starts[block + 1] give their body in the coming
// step, and its moment.
extern "C" __global__ void __launch_bounds__(THREADS)
    sum_forces(const Stored* state, const Tables tables, const WallCell* contacts, const unsigned* starts, double* out) {
  double sums[6] = {};
  for (unsigned number = starts[blockIdx.x] + threadIdx.x; number < starts[blockIdx.x + 1]; number += THREADS) {
    const WallCell contact = contacts[number];
    const int x = contact.cell[0], y = contact.cell[1], z = contact.cell[2];
    const Stored* cell = state + place(x, y, z);
    const unsigned bent = contact.record == ~0u ? 0 : record_at(tables, contact.record)->curved;
    double force[3] = {};
    UNROLLED for (int q = 1; q < Q; q++) if (contact.links >> q & 1) {
      const int p = opposite(q);
      const Real towards = widen(cell[p * PITCH]);
      const Real back = bent >> q & 1 ? curved(record_at(tables, contact.record)->number[q], towards, widen(cell[q * PITCH]),
                                               widen(cell[upstream<true>(p, x, y, z) + sent_as(p, x, y, z) * PITCH]))
                                      : towards;
      UNROLLED for (int axis = 0; axis < 3; axis++) if (velocity(q, axis) != 0) force[axis] -= velocity(q, axis) * (double(towards) + back);
    }
    UNROLLED for (int axis = 0; axis < 3; axis++) {
      const int b = (axis + 1) % 3, c = (axis + 2) % 3;
      sums[axis] += force[axis], sums[3 + axis] += contact.arm[b] * force[c] - contact.arm[c] * force[b];
    }
  }
  reduce_block<6>(sums, out);
}

extern "C" __global__ void sample_flow(const Stored* state, const Tables tables, const Constants constants, const int* cells,
                                       const int count, double* out) {
  const long long number = thread_number();
  if (number >= count) return;
  Real values[4];
  flow_in(state, tables, constants, Cell{cells[3 * number], cells[3 * number + 1], cells[3 * number + 2], true}, values);
  UNROLLED for (int part = 0; part < 4; part++) out[4 * number + part] = values[part];
}

// Row blockIdx.y of the table gets the timeline in the step that leads to state `first + blockIdx.y`.
extern "C" __global__ void fill_timeline(const double* entries, const double first, Real* table) {
  const long long number = thread_number();
  if (number >= TIMELINE) return;
  double entry[FIELDS];
  UNROLLED for (int field = 0; field < FIELDS; field++) entry[field] = entries[field * (long long)TIMELINE + number];
  table[blockIdx.y * (long long)TIMELINE + number] = Real(timed_value(number, entry, first + blockIdx.y));
}

// Renews the components of a force field that change in time, for the step that leads to state `last - blockIdx.y`.
// `origin` is the global cell of the first local one.
extern "C" __global__ void fill_force(const Region origin, const double last, Real* field) {
  for_timed_forces([&](int component, Region distinct, auto formula) {
    const Cell cell = cell_of(distinct, Offset(thread_number()));
    if (!cell.exists) return;
    const int local[3] = {cell.x, cell.y, cell.z};
    double position[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) position[axis] = (origin.start[axis] + local[axis]) % origin.size[axis];
    field[force_place(component, blockIdx.y, cell.x, cell.y, cell.z)] = Real(formula(position, last - blockIdx.y));
  });
}

// What a coupling reads and changes: the cells of a `CellList`. Its vectors are on the case's axes, so in 2D their y
// is the solver's axis 2.

INLINE constexpr int component_along(int axis) { return Q == 9 && axis > 0 ? 3 - axis : axis; }

template <class Visit> INLINE void for_listed(const unsigned* cells, const unsigned* len, Visit visit) {
  constexpr Region owned = OWNED;
  for (long long entry = thread_number(); entry < *len; entry += (long long)gridDim.x * THREADS) {
    if (cells[entry] != ~0u) visit(entry, cell_of(owned, cells[entry]));
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    read_listed_flow(const Stored* state, const Tables tables, const Constants constants, const unsigned* cells, const unsigned* len,
                     double* out) {
  for_listed(cells, len, [&](long long entry, Cell cell) {
    Real values[4];
    flow_in(state, tables, constants, cell, values);
    out[4 * entry] = 1.0 + values[0];
    UNROLLED for (int axis = 0; axis < 3; axis++) out[4 * entry + 1 + component_along(axis)] = values[1 + axis];
  });
}

extern "C" __global__ void __launch_bounds__(THREADS)
    add_listed_momentum(Stored* state, const Tables, const Constants, const unsigned* cells, const unsigned* len, const double* in) {
  for_listed(cells, len, [&](long long entry, Cell cell) {
    Stored* stored = state + place(cell.x, cell.y, cell.z);
    Real momentum[3], f[Q];
    UNROLLED for (int axis = 0; axis < 3; axis++) momentum[axis] = Real(UNIT * in[4 * entry + 1 + component_along(axis)]);
    UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(stored[q * PITCH]);
    add_momentum(momentum, f);
    UNROLLED for (int q = 0; q < Q; q++) stored[q * PITCH] = narrow<Stored>(f[q]);
  });
}

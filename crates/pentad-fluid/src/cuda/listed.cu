// What a coupling reads and changes: the cells of a `CellList`. Its vectors are on the case's axes, so in 2D their y
// is the solver's axis 2.

// The momentum that a cell is yet to get, and the sum of its velocities before and after. It has no gaps, as a
// partly written sector of memory must be read first.
struct __align__(16) Impulse {
  Real more[3], both[3];
  unsigned cell, unused[sizeof(Real) / 2 - 1];
};
static_assert(sizeof(Impulse) == IMPULSE_BYTES, "");

INLINE constexpr int component_along(int axis) { return Q == 9 && axis > 0 ? 3 - axis : axis; }

INLINE void store_flow(const Tables& tables, const Constants& constants, Cell cell, const Real* f, Four<double>& flows, Four<Real>& moments) {
  Real force[3], values[4];
  Four<Real> conserved;
  Four<double> found;
  force_on(tables, constants.force, cell.x, cell.y, cell.z, force);
  flow(force, f, values);
  conserved_moments(f, conserved.at);
  found.at[0] = 1.0 + values[0];
  UNROLLED for (int axis = 0; axis < 3; axis++) found.at[1 + component_along(axis)] = values[1 + axis];
  flows = found, moments = conserved;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    read_listed_flow(const Stored* state, const Tables tables, const Constants constants, const unsigned* cells, const unsigned* len,
                     Four<double>* flows, Four<Real>* moments) {
  const long long entry = thread_number();
  if (entry >= *len || cells[entry] == NONE) return;
  const Cell cell = cell_of(OWNED, cells[entry]);
  Real f[Q];
  UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(load_readonly(state + place(cell.x, cell.y, cell.z) + q * PITCH));
  store_flow(tables, constants, cell, f, flows[entry], moments[entry]);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    store_impulses(const unsigned* cells, const unsigned* len, const Four<long long>* momenta, const Four<Real>* moments, Impulse* impulses,
                   unsigned* stored_len) {
  const long long entry = thread_number();
  if (entry == 0) *stored_len = *len;
  if (entry >= *len) return;
  const Four<long long> momentum = momenta[entry];
  const Four<Real> conserved = moments[entry];
  Impulse impulse{};
  UNROLLED for (int axis = 0; axis < 3; axis++) impulse.more[axis] = Real(PER_MOMENTUM_UNIT * momentum.at[1 + component_along(axis)]);
  velocity_sum(conserved.at, impulse.more, impulse.both);
  impulse.cell = cells[entry];
  impulses[entry] = impulse;
}

extern "C" __global__ void __launch_bounds__(THREADS) add_impulses(Stored* state, const Impulse* impulses, const unsigned* len) {
  if (thread_number() >= *len) return;
  const Impulse impulse = impulses[thread_number()];
  if (impulse.cell == NONE) return;
  const Cell cell = cell_of(OWNED, impulse.cell);
  Stored* stored = state + place(cell.x, cell.y, cell.z);
  Real f[Q];
  UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(stored[q * PITCH]);
  shift_equilibrium(impulse.more, impulse.both, f);
  UNROLLED for (int q = 0; q < Q; q++) stored[q * PITCH] = narrow<Stored>(f[q]);
}

// `add_impulses`, a step and `read_listed_flow` in one pass, with the same result. Each population gets its part of an
// impulse on its way to the next cell. `pushed` finds the impulses, and is null if there are none.
extern "C" __global__ void __launch_bounds__(THREADS, WALLS || Q * sizeof(Real) > 76 ? 2 : 5)
    coupled_step(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed, const uint2* pushed,
                 const Impulse* __restrict__ impulses, const uint2* listed, Four<double>* flows, Four<Real>* moments) {
  const Cell cell = stepped_cell();
  if (!cell.exists) return;
  const unsigned own = (unsigned(cell.z) * NY + cell.y) * NX + cell.x, entry = entry_in(listed, own);
  Real f[Q];
  step_cell(from, to, tables, constants, timed, cell, f, [&](int q, bool is_own, Real value) {
    const unsigned source = pushed ? entry_in(pushed, own + (is_own ? 0 : upstream<true, true>(q, cell.x, cell.y, cell.z))) : NONE;
    if (source == NONE) return value;
    const Impulse impulse = impulses[source];
    Real sent[Q] = {};
    sent[q] = value;
    shift_equilibrium(impulse.more, impulse.both, sent);
    return rounded(sent[q]);
  });
  if (entry == NONE) return;
  UNROLLED for (int q = 0; q < Q; q++) f[q] = rounded(f[q]);
  store_flow(tables, constants, cell, f, flows[entry], moments[entry]);
}

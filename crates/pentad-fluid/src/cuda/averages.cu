// Adds samples to the time averages, as `averages.rs` describes them. A thread takes one cell of the padded grid.

INLINE Offset first_moment(Cell cell) { return (Offset(cell.z) * NY + cell.y) * (MOMENTS * PITCH) + cell.x; }

// Joins a sample to a cell's recent moments. `find(f)` gives its populations, while the moments are on their way from memory.
template <class Find>
INLINE void add_to_cell(const Tables& tables, const Constants& constants, Real* recent, Real share, Real spread, Cell cell, Find find) {
  Real* stored = recent + first_moment(cell);
  Real own[MOMENTS], f[Q], force[3], values[4];
  UNROLLED for (int part = 0; part < MOMENTS; part++) own[part] = stored[part * PITCH];
  find(f);
  force_on(tables, constants.force, cell.x, cell.y, cell.z, force);
  flow(force, f, values);
  join_sample(share, spread, values, own);
  UNROLLED for (int part = 0; part < MOMENTS; part++) stored[part * PITCH] = own[part];
}

extern "C" __global__ void __launch_bounds__(THREADS)
    add_sample(const Stored* state, const Tables tables, const Constants constants, Real* recent, const Real share, const Real spread) {
  const Cell cell = stepped_cell();
  if (!cell.exists) return;
  add_to_cell(tables, constants, recent, share, spread, cell, [&](Real* f) {
    UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(load_readonly(state + place(cell.x, cell.y, cell.z) + q * PITCH));
  });
}

// `single_step` and `add_sample` in one pass, with the same result.
extern "C" __global__ void __launch_bounds__(THREADS)
    step_and_add_sample(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed, Real* recent,
                        const Real share, const Real spread) {
  const Cell cell = stepped_cell();
  if (!cell.exists) return;
  add_to_cell(tables, constants, recent, share, spread, cell, [&](Real* f) {
    step_cell(from, to, tables, constants, timed, cell, f, [](int, bool, Real value) { return value; });
    UNROLLED for (int q = 0; q < Q; q++) f[q] = rounded(f[q]);
  });
}

// Joins the recent moments to the earlier ones, and clears them.
extern "C" __global__ void __launch_bounds__(THREADS) end_batch(Real* recent, double* earlier, const double share, const double spread) {
  const Cell cell = stepped_cell();
  if (!cell.exists) return;
  const Offset first = first_moment(cell);
  double own[MOMENTS], more[MOMENTS];
  UNROLLED for (int part = 0; part < MOMENTS; part++) own[part] = earlier[first + part * PITCH], more[part] = recent[first + part * PITCH];
  join_batch(share, spread, more, own);
  UNROLLED for (int part = 0; part < MOMENTS; part++) earlier[first + part * PITCH] = own[part], recent[first + part * PITCH] = 0;
}

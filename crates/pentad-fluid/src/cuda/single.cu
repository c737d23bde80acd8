// One step in a pass over memory.

extern "C" __global__ void __launch_bounds__(THREADS)
    single_step(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed) {
  const Cell cell = stepped_cell();
  Real f[Q];
  if (cell.exists) step_cell(from, to, tables, constants, timed, cell, f, [](int, bool, Real value) { return value; });
}

// `single_step` and `sum_totals` in one pass, with the same result, where all cells are owned.
extern "C" __global__ void __launch_bounds__(THREADS)
    step_and_sum(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed, double* out) {
  if constexpr (SUMS_IN_STEP) {
    sum_flow(out, [&](Cell cell, Real* values) {
      Real f[Q];
      step_cell(from, to, tables, constants, timed, cell, f, [](int, bool, Real value) { return value; });
      UNROLLED for (int q = 0; q < Q; q++) f[q] = rounded(f[q]);
      flow_of(f, tables, constants, cell, values);
    });
  }
}

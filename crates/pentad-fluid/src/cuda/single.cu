// One step in a pass over memory.

extern "C" __global__ void __launch_bounds__(THREADS)
    single_step(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed) {
  const Cell cell = stepped_cell();
  Real f[Q];
  if (cell.exists) step_cell(from, to, tables, constants, timed, cell, f, [](int, bool, Real value) { return value; });
}

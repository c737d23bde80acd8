// One step in a pass over memory, with a thread for each cell.

extern "C" __global__ void __launch_bounds__(THREADS)
    single_step(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed) {
  const Offset cell = Offset(blockIdx.x) * THREADS + threadIdx.x;
  const int x = cell % PITCH, y = cell / PITCH % NY, z = cell / PITCH / NY;
  if (x >= NX || z >= NZ) return;
  const unsigned word = word_at(tables, x, y, z);
  Real f[Q] = {};
  // Solid cells are written too, as a partly written sector of memory must be read first.
  if (!is_solid(word)) {
    Stored arrived[Q];
    pull(from, cut_links(tables, word), x, y, z, arrived);
    UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(arrived[q]);
    auto own = [&](int q) { return widen(load_readonly(from + place(x, y, z) + q * PITCH)); };
    if (is_ruled(word)) apply_rules(tables, constants, word, timed, x, y, z, f, own);
    relax(tables, constants, timed, x, y, z, f);
  }
  UNROLLED for (int q = 0; q < Q; q++) (to + place(x, y, z))[q * PITCH] = narrow<Stored>(f[q]);
}

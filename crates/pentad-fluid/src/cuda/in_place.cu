// What streaming in place needs besides the passes, as `slabs.rs` describes it.

// `single_step` on the layers from `first` up to `end`.
extern "C" __global__ void __launch_bounds__(THREADS)
    step_slab(const Stored* from, Stored* to, const Tables tables, const Constants constants, const Real* timed, const int first,
              const int end) {
  Cell cell = stepped_cell();
  cell.z += first;
  Real f[Q];
  if (cell.exists && cell.z < end) step_cell(from, to, tables, constants, timed, cell, f, [](int, bool, Real value) { return value; });
}

// Copies so many words, or if it `swaps`, exchanges them.
extern "C" __global__ void __launch_bounds__(THREADS)
    move_layers(uint4* from, uint4* to, const long long count, const int swaps) {
  const long long number = thread_number();
  if (number >= count) return;
  const uint4 moved = from[number];
  if (swaps) from[number] = to[number];
  to[number] = moved;
}

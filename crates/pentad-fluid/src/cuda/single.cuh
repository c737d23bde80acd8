// What the kernels with a thread for each cell share.

struct Cell {
  int x, y, z;
  bool exists;
};

INLINE long long thread_number() { return (long long)blockIdx.x * THREADS + threadIdx.x; }

template <class Index> INLINE Cell cell_of(const Region& region, Index number) {
  const Index row = number / region.size[0], layer = row / region.size[1];
  return {region.start[0] + int(number % region.size[0]), region.start[1] + int(row % region.size[1]),
          region.start[2] + int(layer), layer < region.size[2]};
}

// This thread's cell in a step, which covers the padding of the rows too.
INLINE Cell stepped_cell() {
  const Offset number = Offset(blockIdx.x) * THREADS + threadIdx.x;
  const int x = number % PITCH, z = number / PITCH / NY;
  return {x, int(number / PITCH % NY), z, x < NX && z < NZ};
}

// Takes a cell through one step, and leaves its new populations in `f` too. `amend(q, is_own, value)` may change the
// population q that was read from the cell itself, or else from the one upstream.
template <class Amend>
INLINE void step_cell(const Stored* from, Stored* to, const Tables& tables, const Constants& constants, const Real* timed, Cell cell,
                      Real* f, Amend amend) {
  const int x = cell.x, y = cell.y, z = cell.z;
  const unsigned word = word_at(tables, x, y, z);
  UNROLLED for (int q = 0; q < Q; q++) f[q] = 0;
  // Solid cells are written too, as a partly written sector of memory must be read first.
  if (!is_solid(word)) {
    const unsigned cut = cut_links(tables, word);
    Stored arrived[Q];
    pull(from, cut, x, y, z, arrived);
    UNROLLED for (int q = 0; q < Q; q++) {
      f[q] = cut >> q & 1 ? amend(opposite(q), true, widen(arrived[q])) : amend(q, false, widen(arrived[q]));
    }
    auto own = [&](int q) { return amend(q, true, widen(load_readonly(from + place(x, y, z) + q * PITCH))); };
    if (is_ruled(word)) apply_rules(tables, constants, word, timed, 0, x, y, z, f, own);
    relax(tables, constants, timed, 0, x, y, z, f);
  }
  UNROLLED for (int q = 0; q < Q; q++) (to + place(x, y, z))[q * PITCH] = narrow<Stored>(f[q]);
}

// A pass over lines too long for shared memory: one launch for each stage, on a batch of line pairs in
// global memory. Each thread makes one entry or one butterfly. staged.rs declares `Batch`.

// A thread's pair of lines and its index along them, when each pair has `count` threads.
struct Work {
  long long index, layer, line;
  Complex *slots, *modes;
  bool exists;

  INLINE Work(const Pass& pass, const Batch& batch, long long count) {
    const long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x, pair = thread / count;
    const long long in_layer = (pass.lines + 1) / 2, number = batch.first_pair + pair;
    index = thread % count, layer = number / in_layer, line = 2 * (number % in_layer);
    slots = batch.slots + pair * batch.length, modes = batch.modes + pair * batch.length;
    exists = pair < batch.pairs;
  }

  INLINE Real* at(const View& view, long long place) const { return view.first + layer * view.layer + line * view.line + place * view.along; }

  INLINE Complex load(const Pass& pass, long long place) const {
    const Real* first = at(pass.from, place);
    return {first[0], line + 1 < pass.lines ? first[pass.from.line] : 0};
  }

  INLINE void store(const Pass& pass, long long place, Complex value) const {
    Real* first = at(pass.to, place);
    first[0] = value.x;
    if (line + 1 < pass.lines) first[pass.to.line] = value.y;
  }
};

template <int radix> INLINE void sweep(const Work& work, const Complex* roots, long long length, long long reach, bool transposed) {
  const long long j = work.index % reach, pace = length / (radix * reach);
  Complex v[radix], *at = work.slots + (work.index - j) * radix + j;
#pragma unroll
  for (int q = 0; q < radix; q++) v[q] = at[q * reach];
  if (!transposed) butterfly<radix>(v);
#pragma unroll
  for (int q = 1; q < radix; q++) v[q] = v[q] * roots[j * q * pace];
  if (transposed) butterfly<radix>(v);
#pragma unroll
  for (int q = 0; q < radix; q++) at[q * reach] = v[q];
}

// Mirrors `Action` in staged.rs.
enum Action { ENTER, SWEEP, SWEEP_TRANSPOSED, FILTER, ANALYSE, MULTIPLY, FETCH, SYNTHESISE, LEAVE };

extern "C" __global__ void staged(Pass pass, Multiplier multiplier, Batch batch, long long action, long long count, long long reach) {
  const Work work(pass, batch, count);
  if (!work.exists) return;
  const Tables& tables = pass.tables;
  const long long n = work.index;
  if (action == ENTER) {
    work.slots[n] = tables.sites[n] < 0 ? Complex{0, 0} : work.load(pass, tables.sites[n]) * tables.enter[n];
  } else if (action == FILTER) {
    work.slots[n] = work.slots[n] * tables.filter[n];
  } else if (action == ANALYSE) {
    work.store(pass, n, mixed(tables.analyse, n, work.slots, 1));
  } else if (action == MULTIPLY) {
    const auto factor = [&](long long line) {
      const long long x = pass.column + min(line, pass.lines - 1);
      return multiplier.table ? Factors<true>(multiplier, x, work.layer)(n) : Factors<false>(multiplier, x, work.layer)(n);
    };
    const Complex mode = mixed(tables.analyse, n, work.slots, 1);
    work.modes[n] = {mode.x * factor(work.line), mode.y * factor(work.line + 1)};
  } else if (action == FETCH) {
    work.modes[n] = work.load(pass, n);
  } else if (action == SYNTHESISE) {
    work.slots[n] = mixed(tables.synthesise, n, work.modes, 1);
  } else if (action == LEAVE) {
    if (tables.sites[n] >= 0) work.store(pass, tables.sites[n], work.slots[n] * tables.leave[n]);
  } else {
    const bool transposed = action == SWEEP_TRANSPOSED;
    switch (batch.length / count) {
      case 2: return sweep<2>(work, tables.roots, batch.length, reach, transposed);
      case 3: return sweep<3>(work, tables.roots, batch.length, reach, transposed);
      case 4: return sweep<4>(work, tables.roots, batch.length, reach, transposed);
      case 5: return sweep<5>(work, tables.roots, batch.length, reach, transposed);
      case 7: return sweep<7>(work, tables.roots, batch.length, reach, transposed);
      default: return sweep<8>(work, tables.roots, batch.length, reach, transposed);
    }
  }
}

// A whole pass in one kernel. Each line pair lives in the registers of a few threads, and goes through
// shared memory between the stages of Stockham's transform. The way back is the transposed algorithm,
// so it starts where the way out ends, and a convolution needs no reordering between the two.
//
// A shape `A` is a struct of constants that shape.rs writes.

enum Job { FORWARD, CONVOLVE, BACKWARD };

// The product of the radices before a stage.
template <class A> constexpr __host__ __device__ int span(int stage) { return stage ? span<A>(stage - 1) * A::radix(stage - 1) : 1; }

template <class A> constexpr __host__ __device__ int first_root(int stage) { return stage > 1 ? first_root<A>(stage - 1) + span<A>(stage) : 0; }

template <class A> struct Team {
  static constexpr int LAST = A::STAGES - 1, STRIDE = A::ROWS ? 1 : A::PAIRS;
  // The stage in whose order of registers the modes lie.
  static constexpr int MODAL = A::FILTERED ? 0 : LAST;

  Complex v[A::VALUES];
  Complex* shared;
  const Tables& tables;
  int member;

  // Calls `visit` with each butterfly of this thread in a stage: its registers and its number.
  template <int stage, class F> INLINE void butterflies(F visit) {
    constexpr int radix = A::radix(stage), count = A::LENGTH / radix;
#pragma unroll
    for (int b = 0; b * A::TEAM < count; b++) {
      if ((b + 1) * A::TEAM <= count || member + b * A::TEAM < count) visit(v + b * radix, member + b * A::TEAM);
    }
  }

  // Calls `visit` with each register whose index in the line is below `limit`, and `beyond` with the others.
  template <int stage, int limit, class F, class G> INLINE void values(F visit, G beyond) {
    constexpr int radix = A::radix(stage), count = A::LENGTH / radix;
    butterflies<stage>([&](Complex* u, int j) {
#pragma unroll
      for (int r = 0; r < radix; r++) {
        if ((r + 1) * count <= limit || (r * count < limit && j + r * count < limit)) visit(u[r], j + r * count);
        else beyond(u[r]);
      }
    });
  }

  template <int stage, int limit = A::LENGTH, class F> INLINE void values(F visit) {
    values<stage, limit>(visit, [](Complex&) {});
  }

  // Moves a stage's registers to or from shared memory, in the order of its input or of its output.
  // A gap after each first butterfly's output keeps the banks apart.
  template <int stage, bool output, bool store> INLINE void exchange() {
    constexpr int radix = A::radix(stage), before = span<A>(stage), step = output ? before : A::LENGTH / radix;
    butterflies<stage>([&](Complex* u, int j) {
      const unsigned first = output ? (unsigned(j) / before * radix) * before + unsigned(j) % before : j;
      Complex* at = shared + (first + (A::GAPS ? first / A::radix(0) : 0)) * STRIDE;
#pragma unroll
      for (int r = 0; r < radix; r++) {
        Complex& place = at[(r * step + (A::GAPS ? r * step / A::radix(0) : 0)) * STRIDE];
        if (store) place = u[r];
        else u[r] = place;
      }
    });
  }

  template <int stage, bool transposed> INLINE void stages() {
    constexpr int radix = A::radix(stage), before = span<A>(stage), next = transposed ? stage - 1 : stage + 1;
    butterflies<stage>([&](Complex* u, int j) {
      if (transposed) butterfly<radix>(u);
      const Complex* roots = tables.roots + first_root<A>(stage) + unsigned(j) % before;
#pragma unroll
      for (int r = 1; r < radix; r++) {
        if (stage > 0) u[r] = u[r] * __ldg(roots + r * before);
      }
      if (!transposed) butterfly<radix>(u);
    });
    if constexpr (next >= 0 && next <= LAST) {
      __syncthreads();
      exchange<stage, !transposed, true>();
      __syncthreads();
      exchange<next, transposed, false>();
      stages<next, transposed>();
    }
  }

  template <bool transposed> INLINE void fourier() {
    if constexpr (A::FILTERED) {
      stages<0, false>();
      values<LAST>([&](Complex& value, int slot) { value = value * __ldg(tables.filter + slot); });
      stages<LAST, true>();
    } else {
      stages<transposed ? LAST : 0, transposed>();
    }
  }

  // The Fourier term of the mode at a place: along x, opposite waves lie side by side.
  static INLINE int term_at(int place) {
    if (!A::ROWS) return place;
    return place % 2 == 0 ? place / 2 : place == 1 ? (A::LENGTH + 1) / 2 : A::LENGTH - place / 2;
  }

  // What lies in shared memory at -k.
  INLINE Complex opposite(int k) { return shared[(k ? A::LENGTH - k : 0) * STRIDE]; }

  // Hartley's mode from the Fourier terms k and -k. Swapping them gives the conjugate transpose.
  template <bool swapped> INLINE Complex hartley(int k, Complex own) {
    const Complex a = A::ROWS ? shared[k * STRIDE] : own, b = opposite(k);
    const Complex twice = swapped ? a + b + turned(a - b) : a + b - turned(a - b);
    return {Real(0.5) * twice.x, Real(0.5) * twice.y};
  }

  INLINE void analyse() {
    __syncthreads();
    values<MODAL>([&](Complex& value, int slot) { shared[slot * STRIDE] = value; });
    __syncthreads();
    values<MODAL, A::PLACES>([&](Complex& value, int place) {
      if constexpr (A::PLAIN) {
        value = hartley<false>(term_at(place), value);
      } else if constexpr (A::SINES || A::COSINES) {
        const Complex other = opposite(place), sum = value + other, shift = __ldg(tables.shifts + place);
        value = add_scaled({sum.x * shift.x, sum.y * shift.x}, turned(other - value), shift.y);
      } else {
        value = mixed(tables.analyse, place, shared, STRIDE);
      }
    });
  }

  INLINE void synthesise() {
    __syncthreads();
    values<MODAL, A::PLACES>([&](Complex& value, int place) { shared[(A::PLAIN ? term_at(place) : place) * STRIDE] = value; });
    __syncthreads();
    values<MODAL>([&](Complex& value, int slot) {
      if constexpr (A::PLAIN) {
        value = hartley<true>(slot, value);
      } else if constexpr (A::SINES || A::COSINES) {
        const Complex other = slot ? turned(opposite(slot)) : Complex{0, 0};
        value = (A::SINES ? value + other : value - other) * __ldg(tables.shifts + slot);
      } else {
        value = mixed(tables.synthesise, slot, shared, STRIDE);
      }
    });
  }

  // Between walls, the odd cells run back from the last slot.
  static INLINE bool is_returning(int slot) { return A::FOLDED && 2 * slot >= A::ENTERED; }
  static INLINE int site(int slot) { return !A::FOLDED ? slot : is_returning(slot) ? 2 * (A::ENTERED - slot) - 1 : 2 * slot; }

  // Applies the factors with which points enter or leave their slots.
  INLINE void weigh(const Complex* factors) {
    values<0, A::ENTERED>([&](Complex& value, int slot) {
      if constexpr (A::SINES) value = is_returning(slot) ? Complex{-value.x, -value.y} : value;
      else if constexpr (!A::PLAIN && !A::COSINES) value = value * __ldg(factors + slot);
    });
  }

  // The odd cell beside each even one belongs to the member at the other end of the team.
  static INLINE Complex shuffled(Complex value) {
    return {__shfl_xor_sync(~0u, value.x, A::TEAM - 1), __shfl_xor_sync(~0u, value.y, A::TEAM - 1)};
  }

  template <class Lines> INLINE void enter(const Lines& from) {
    if constexpr (A::SHUFFLED) {
#pragma unroll
      for (int r = 0; 2 * r < A::radix(0); r++) from.load_two(2 * (member + r * A::TEAM), v[r], v[A::radix(0) - 1 - r]);
#pragma unroll
      for (int r = A::radix(0) / 2; r < A::radix(0); r++) v[r] = shuffled(v[r]);
    } else {
      values<0, A::ENTERED>([&](Complex& value, int slot) { value = from.load(site(slot)); }, [](Complex& value) { value = {0, 0}; });
    }
    weigh(tables.enter);
  }

  template <class Lines> INLINE void leave(const Lines& to) {
    weigh(tables.leave);
    if constexpr (A::SHUFFLED) {
#pragma unroll
      for (int r = 0; 2 * r < A::radix(0); r++) to.store_two(2 * (member + r * A::TEAM), v[r], shuffled(v[A::radix(0) - 1 - r]));
    } else {
      values<0, A::ENTERED>([&](Complex& value, int slot) { to.store(site(slot), {value.x, A::PLAIN ? -value.y : value.y}); });
    }
  }
};

// The two real lines of a team, in an array. A missing one reads as zeros.
template <class A> struct Pair {
  Real* first;
  long long along, apart;
  bool has_first, has_second;

  INLINE Pair(const View& view, long long layer, long long line, long long lines)
      : first(view.first + layer * view.layer + line * (A::ROWS ? view.line : 1)), along(A::ROWS ? 1 : view.along),
        apart(A::ROWS ? view.line : A::APART), has_first(A::WHOLE || line < lines), has_second(A::WHOLE || line + A::APART < lines) {}

  INLINE Complex load(int index) const {
    const Real* at = first + index * along;
    if constexpr (A::ADJACENT) return has_first ? *(const Complex*)at : Complex{0, 0};
    else return {has_first ? at[0] : 0, has_second ? at[apart] : 0};
  }

  INLINE void store(int index, Complex value) const {
    Real* at = first + index * along;
    if constexpr (A::ADJACENT) {
      if (has_first) *(Complex*)at = value;
    } else {
      if (has_first) at[0] = value.x;
      if (has_second) at[apart] = value.y;
    }
  }

  // An even point of two rows and the next one, with one access to each row.
  INLINE void load_two(int index, Complex& even, Complex& odd) const {
    const Complex a = has_first ? *(const Complex*)(first + index) : Complex{0, 0};
    const Complex b = has_second ? *(const Complex*)(first + apart + index) : Complex{0, 0};
    even = {a.x, b.x}, odd = {a.y, b.y};
  }

  INLINE void store_two(int index, Complex even, Complex odd) const {
    if (has_first) *(Complex*)(first + index) = {even.x, odd.x};
    if (has_second) *(Complex*)(first + apart + index) = {even.y, odd.y};
  }
};

// Takes one tile of a layer's lines through a job.
template <class A, Job job> INLINE void tile(const Pass& pass, const Multiplier& multiplier, long long layer, long long index) {
  DYNAMIC_SHARED(Complex, shared);
  const unsigned pair = A::ROWS ? threadIdx.x / A::TEAM : threadIdx.x % A::PAIRS;
  Team<A> team{{}, shared + pair * (A::ROWS ? A::PITCH : 1), pass.tables, int((A::ROWS ? threadIdx.x : threadIdx.x / A::PAIRS) % A::TEAM)};
  constexpr int MODAL = Team<A>::MODAL;
  const long long line = index * 2 * A::PAIRS + pair * (A::APART == 1 ? 2 : 1);
  const Pair<A> from(pass.from, layer, line, pass.lines), to(pass.to, layer, line, pass.lines);
  // Two lines that share one multiplier need not be told apart, so their Fourier terms serve as modes.
  const bool mixes = !A::TWINS || pass.column + index == 0;

  if constexpr (job == BACKWARD) {
    team.template values<MODAL, A::PLACES>([&](Complex& value, int place) { value = from.load(place); });
  } else {
    team.enter(from);
    team.template fourier<false>();
    if (mixes) team.analyse();
  }

  if constexpr (job == CONVOLVE) {
    const long long last = pass.column + pass.lines - 1, column = pass.column + line;
    const Factors<A::TABULATED> first(multiplier, min(column, last), layer);
    if (mixes) {
      const Factors<A::TABULATED> second(multiplier, min(column + A::APART, last), layer);
      team.template values<MODAL, A::PLACES>([&](Complex& value, int place) { value = {value.x * first(place), value.y * second(place)}; });
    } else {
      team.template values<MODAL>([&](Complex& value, int place) {
        const Real factor = first(place);
        value = {value.x * factor, value.y * factor};
      });
    }
  }

  if constexpr (job == FORWARD) {
    team.template values<MODAL, A::PLACES>([&](Complex& value, int place) { to.store(place, value); });
  } else {
    if (mixes) team.synthesise();
    // The inverse of a plain transform is the forward one between two conjugations.
    if constexpr (A::PLAIN) team.template values<MODAL>([](Complex& value, int) { value.y = -value.y; });
    team.template fourier<true>();
    team.leave(to);
  }
}

template <class A> INLINE unsigned tiles(const Pass& pass) { return (pass.lines + 2 * A::PAIRS - 1) / (2 * A::PAIRS); }

// One block for each tile. A pass that goes `backwards` starts on what the one before left in the cache.
template <class A, Job job> INLINE void whole_pass(const Pass& pass, const Multiplier& multiplier, bool backwards) {
  const unsigned block = backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  tile<A, job>(pass, multiplier, block / tiles<A>(pass), block % tiles<A>(pass));
}

// Two passes in one launch, the second `lag` layers behind the first, so that it reads from the cache.
// Blocks draw their work in order from counters[0], so none waits for one that has not started.
// counters[1 + layer] counts the first pass's finished tiles.
template <class A, class B, Job job>
INLINE void two_passes(const Pass& first, const Pass& second, const Multiplier& multiplier, unsigned* counters, unsigned lag) {
  __shared__ unsigned ticket;
  const unsigned leading = tiles<A>(first), both = leading + tiles<B>(second);
  if (threadIdx.x == 0) ticket = atomicAdd(counters, 1u);
  __syncthreads();
  const unsigned round = ticket / both, index = ticket % both;
  if (index < leading) {
    if (round >= first.layers) return;
    tile<A, job>(first, multiplier, round, index);
    __syncthreads();
    if (threadIdx.x == 0) __threadfence(), atomicAdd(counters + 1 + round, 1u);
  } else if (round >= lag) {
    if (threadIdx.x == 0) {
      while (*(volatile unsigned*)(counters + 1 + round - lag) < leading) {}
      __threadfence();
    }
    __syncthreads();
    tile<B, job>(second, multiplier, round - lag, index - leading);
  }
}

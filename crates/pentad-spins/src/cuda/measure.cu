// Counting, summing and tempering.

extern "C" __global__ void __launch_bounds__(BLOCK) count_all(Batch batch, unsigned record) {
  constexpr unsigned SPANS = OWN_ROWS * (WIDTH / 4), BLOCKS = (SPANS + BLOCK - 1) / BLOCK;
  const unsigned slot = blockIdx.x / BLOCKS, index = blockIdx.x % BLOCKS * BLOCK + threadIdx.x;
  int counts[COUNTS] = {};
#pragma unroll
  for (unsigned parity = 0; parity < 2; parity++)
    if (index < SPANS)
      tally<4>(spins_of(batch, slot), spins_of(batch, partner_of(slot)), bonds_of(batch, slot), batch.wave,
               span_at<4>(parity, index), counts);
  deposit<TALLY_COUNTS, 32>(counts, tally_of(batch, record, slot), true);
}

// A thread adds one slot's records in their order, so the sums are those of the CPU.
extern "C" __global__ void __launch_bounds__(BLOCK) accumulate(Batch batch, const __grid_constant__ Sweeps stretch, unsigned records) {
  constexpr unsigned AHEAD = 8;
  const unsigned slot = blockIdx.x * BLOCK + threadIdx.x;
  if (slot >= SLOTS) return;
  const double beta = REVERSES ? batch.betas[rung_of(slot)] : 0;
  double sums[MOMENTS];
#pragma unroll
  for (unsigned moment = 0; moment < MOMENTS; moment++) sums[moment] = batch.sums[(u64)slot * MOMENTS + moment];
  for (unsigned first = 0; first < records; first += AHEAD) {
    // Loading several records at once hides the memory's latency.
    long long counts[AHEAD][COUNTS];
    double fields[AHEAD];
#pragma unroll
    for (unsigned next = 0; next < AHEAD; next++) {
      const unsigned record = min(first + next, records - 1);
      fields[next] = batch.fields[stretch.varying ? stretch.first_measured + record * stretch.every : 0];
#pragma unroll
      for (unsigned count = 0; count < COUNTS; count++) counts[next][count] = tally_of(batch, record, slot)[count];
    }
#pragma unroll
    for (unsigned next = 0; next < AHEAD; next++)
      if (first + next < records) add_moments(counts[next], fields[next], beta, sums);
  }
#pragma unroll
  for (unsigned moment = 0; moment < MOMENTS; moment++) batch.sums[(u64)slot * MOMENTS + moment] = sums[moment];
}

template <class T> __device__ __forceinline__ void trade(T& a, T& b) {
  const T kept = a;
  a = b, b = kept;
}

// A warp takes a ladder, and each of its lanes some pairs of rungs. `phase` says whether the round counts.
extern "C" __global__ void __launch_bounds__(BLOCK) temper(Batch batch, const __grid_constant__ Sweeps round) {
  const unsigned ladder = blockIdx.x * (BLOCK / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (ladder >= SLOTS / RUNGS) return;
  const unsigned bottom = ladder / TEAM * RUNGS * TEAM + ladder % TEAM;
  for (unsigned first = 0; first < 2; first++) {
    for (unsigned rung = first + 2 * lane; rung + 1 < RUNGS; rung += 64) {
      const unsigned a = bottom + rung * TEAM, b = a + TEAM;
      const Address address = address_of(round.first, round.first_ladder, a);
      unsigned random[4];
      draw(round.key, 0, address.call, address.sweep, address.ladder, random);
      u64 *lower = tally_of(batch, round.first_measured, a), *upper = tally_of(batch, round.first_measured, b);
      const long long broken = lower[BROKEN] - upper[BROKEN], up = lower[UP] - upper[UP];
      if (!swaps(batch.betas[rung] - batch.betas[rung + 1], broken, up, batch.fields[0], random)) continue;
      trade(batch.seats[a], batch.seats[b]);
      trade(lower[BROKEN], upper[BROKEN]);
      trade(lower[UP], upper[UP]);
      trade(batch.ledgers[a].heading, batch.ledgers[b].heading);
      batch.ledgers[a].swaps += round.phase;
    }
    __syncwarp();
  }
  if (lane) return;
  Batch::Ledger &start = batch.ledgers[bottom], &end = batch.ledgers[bottom + (RUNGS - 1) * TEAM];
  start.trips += round.phase && start.heading == 2;
  start.heading = 1;
  end.heading = end.heading ? 2 : 0;
}

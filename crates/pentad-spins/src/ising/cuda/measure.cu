// Counting, summing and parallel tempering.

extern "C" __global__ void __launch_bounds__(BLOCK) count_all(Batch batch, unsigned record) {
  constexpr unsigned SPANS = OWN_ROWS * (WIDTH / 4), BLOCKS = (SPANS + BLOCK - 1) / BLOCK;
  const unsigned slot = blockIdx.x / BLOCKS, index = blockIdx.x % BLOCKS * BLOCK + threadIdx.x;
  int counts[COUNTS] = {};
#pragma unroll
  for (unsigned parity = 0; parity < 2; parity++)
    if (index < SPANS)
      tally<4>(spins_of(batch, slot), spins_of(batch, partner_of(slot)), bonds_of(batch, slot), batch.wave,
               span_at<4>(parity, index), counts);
  add_to_tally<TALLY_COUNTS, 32>(counts, tally_of(batch, record, slot), true);
}

// A thread adds one slot's records in their order, so the sums are those of the CPU.
extern "C" __global__ void __launch_bounds__(BLOCK) accumulate(Batch batch, const __grid_constant__ Sweeps segment, unsigned records) {
  constexpr unsigned AHEAD = 8;
  const unsigned slot = blockIdx.x * BLOCK + threadIdx.x;
  if (slot >= SLOTS) return;
  const double beta = REVERSES ? batch.betas[temperature_index_of(slot)] : 0;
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
      fields[next] = batch.fields[segment.varying ? segment.first_measured + record * segment.every : 0];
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

template <class T> __device__ __forceinline__ void swap_values(T& a, T& b) {
  const T kept = a;
  a = b, b = kept;
}

// One round of replica exchange. A warp takes one replica, and each of its lanes some pairs of neighbouring
// temperatures. `phase` says whether the round counts in the swap statistics.
extern "C" __global__ void __launch_bounds__(BLOCK) temper(Batch batch, const __grid_constant__ Sweeps round) {
  const unsigned replica = blockIdx.x * (BLOCK / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (replica >= SLOTS / TEMPERATURE_COUNT) return;
  const unsigned bottom = replica / OVERLAP_GROUP_SIZE * TEMPERATURE_COUNT * OVERLAP_GROUP_SIZE + replica % OVERLAP_GROUP_SIZE;
  for (unsigned first = 0; first < 2; first++) {
    for (unsigned temperature_index = first + 2 * lane; temperature_index + 1 < TEMPERATURE_COUNT; temperature_index += 64) {
      const unsigned a = bottom + temperature_index * OVERLAP_GROUP_SIZE, b = a + OVERLAP_GROUP_SIZE;
      const Address address = address_of(round.first, round.first_replica_id, a);
      unsigned random[4];
      draw(round.key, 0, address.call, address.sweep, address.replica_id, random);
      u64 *lower = tally_of(batch, round.first_measured, a), *upper = tally_of(batch, round.first_measured, b);
      const long long broken = lower[BROKEN] - upper[BROKEN], up = lower[UP] - upper[UP];
      if (!swaps(batch.betas[temperature_index] - batch.betas[temperature_index + 1], broken, up, batch.fields[0], random))
        continue;
      swap_values(batch.storage_indices[a], batch.storage_indices[b]);
      swap_values(lower[BROKEN], upper[BROKEN]);
      swap_values(lower[UP], upper[UP]);
      swap_values(batch.swap_statistics[a].direction, batch.swap_statistics[b].direction);
      batch.swap_statistics[a].swaps += round.phase;
    }
    __syncwarp();
  }
  if (lane) return;
  SwapStatistics &start = batch.swap_statistics[bottom],
                 &end = batch.swap_statistics[bottom + (TEMPERATURE_COUNT - 1) * OVERLAP_GROUP_SIZE];
  start.round_trips += round.phase && start.direction == 2;
  start.direction = 1;
  end.direction = end.direction ? 2 : 0;
}

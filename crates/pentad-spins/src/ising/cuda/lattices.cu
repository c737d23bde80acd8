// Work on whole lattices, with a thread for each stored word.

constexpr u64 WORD_BLOCKS = (WORDS + BLOCK - 1) / BLOCK;

// Turns over the lattices that the field lets. A slab turns its ghost layers with its own.
extern "C" __global__ void __launch_bounds__(BLOCK) reverse(Batch batch, const __grid_constant__ Sweeps round) {
  if constexpr (REVERSES) {
    const unsigned slot = blockIdx.x / WORD_BLOCKS;
    const u64 index = blockIdx.x % WORD_BLOCKS * BLOCK + threadIdx.x;
    if (index >= WORDS) return;
    const Address address = address_of(round.first, round.first_replica_id, slot);
    unsigned random[4];
    draw(round.key, 1, address.call, address.sweep, address.replica_id, random);
    const long long up = tally_of(batch, round.first_measured, slot)[UP];
    if (!reverses(batch.betas[temperature_index_of(slot)], up, batch.fields[0], random)) return;
    const unsigned row = index % HALF / WIDTH;
    const Span span = {unsigned(index / HALF), unsigned(index % WIDTH), {row % Fold<0>::LENGTH, layer_at(row / Fold<0>::LENGTH)}};
    spins_of(batch, slot)[index] ^= spin_bits(span, 0);
  }
}

__device__ __forceinline__ double energy_of(const Batch& batch, unsigned record, unsigned slot) {
  const u64* tally = tally_of(batch, record, slot);
  return energy((long long)tally[BROKEN], (long long)tally[UP], batch.fields[0]);
}

// Copies the lattices that are lower than ever. Their energies follow in `keep_energies`, once all have read them.
extern "C" __global__ void __launch_bounds__(BLOCK) keep_spins(Batch batch, unsigned record) {
  if constexpr (ANNEALS) {
    const unsigned slot = blockIdx.x / WORD_BLOCKS;
    const u64 index = blockIdx.x % WORD_BLOCKS * BLOCK + threadIdx.x;
    if (index < WORDS && energy_of(batch, record, slot) < batch.lowest_energies[slot])
      batch.lowest_spins[(u64)slot * WORDS + index] = spins_of(batch, slot)[index];
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) keep_energies(Batch batch, unsigned record) {
  if constexpr (ANNEALS) {
    const unsigned slot = blockIdx.x * BLOCK + threadIdx.x;
    if (slot >= SLOTS) return;
    const double now = energy_of(batch, record, slot);
    if (now < batch.lowest_energies[slot]) batch.lowest_energies[slot] = now;
  }
}

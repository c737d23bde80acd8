// Between words and plain arrays with a byte for each site, for lattices that lie on one rank.

// A thread takes a word. The array runs over the lattices of the bonds, or else over replicas and temperatures.
extern "C" __global__ void __launch_bounds__(BLOCK) convert(Batch batch, unsigned char* bytes, unsigned of_bonds, unsigned packs) {
  constexpr u64 BLOCKS = (WORDS + BLOCK - 1) / BLOCK;
  const u64 index = blockIdx.x % BLOCKS * BLOCK + threadIdx.x;
  if (index >= WORDS) return;
  const unsigned lattice = blockIdx.x / BLOCKS, replica = lattice / TEMPERATURE_COUNT, row = index % HALF / WIDTH;
  const unsigned slot =
      (replica / OVERLAP_GROUP_SIZE * TEMPERATURE_COUNT + lattice % TEMPERATURE_COUNT) * OVERLAP_GROUP_SIZE + replica % OVERLAP_GROUP_SIZE;
  unsigned& word = (of_bonds ? batch.bonds + (u64)lattice * WORDS : spins_of(batch, slot))[index];
  const Span span = {unsigned(index / HALF), unsigned(index % WIDTH), {row % Fold<0>::LENGTH, row / Fold<0>::LENGTH}};
  const unsigned present = spin_bits(span, 0), x = 2 * span.first + is_odd(span);
  constexpr unsigned ACROSS = (Fold<0>::SIDE - 1) / Fold<0>::LENGTH + 1;
  unsigned bits = packs ? 0 : word;
  for (unsigned bit = 0; bit < 32; bit++) {
    if (!(present >> bit & 1)) continue;
    const u64 inner = bit % ACROSS * Fold<0>::LENGTH + span.row[0], outer = bit / ACROSS * Fold<1>::LENGTH + span.row[1];
    unsigned char& site = bytes[(((u64)lattice * Fold<1>::SIDE + outer) * Fold<0>::SIDE + inner) * SIDE + x];
    if (packs) bits |= unsigned(site != 0) << bit;
    else site = bits >> bit & 1;
  }
  if (packs) word = bits;
}

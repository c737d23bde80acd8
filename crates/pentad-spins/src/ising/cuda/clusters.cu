// Swendsen and Wang's update. Each site points to a lower one of its cluster, so a cluster's root is its
// lowest site in whatever order the threads join them.

constexpr unsigned LINES = Fold<0>::SIDE * Fold<1>::SIDE, SITES = SIDE * LINES, SITE_BLOCKS = (SITES - 1) / BLOCK + 1;

// The word and the bit of a site.
__device__ __forceinline__ Index word_of(unsigned site, unsigned& bit) {
  const unsigned x = site % SIDE, a = site / SIDE % Fold<0>::SIDE, b = site / SIDE / Fold<0>::SIDE;
  const unsigned place = a % Fold<0>::LENGTH, layer = b % Fold<1>::LENGTH;
  bit = a / Fold<0>::LENGTH * Fold<0>::STRIDE + b / Fold<1>::LENGTH * Fold<1>::STRIDE;
  return row_start((x ^ place ^ layer) & 1, place, layer) + x / 2;
}

__device__ __forceinline__ unsigned is_up(const unsigned* lattice, unsigned site) {
  unsigned bit;
  const Index word = word_of(site, bit);
  return lattice[word] >> bit & 1;
}

// Whether the bond from a site to the next along an axis holds, and that next site.
__device__ __forceinline__ bool holds(const unsigned* lattice, unsigned site, unsigned stride, unsigned side,
                                      unsigned random, unsigned threshold, unsigned& next) {
  next = site / stride % side + 1 < side ? site + stride : site - (side - 1) * stride;
  return random < threshold && (is_up(lattice, site) ^ is_up(lattice, next)) == (SIGN & 1);
}

__device__ __forceinline__ unsigned root_of(unsigned* parents, unsigned site) {
  for (unsigned parent; (parent = __ldcg(parents + site)) != site;) {
    const unsigned above = __ldcg(parents + parent);
    if (above != parent) atomicMin(parents + site, above);
    site = above;
  }
  return site;
}

__device__ __forceinline__ void join(unsigned* parents, unsigned a, unsigned b) {
  while ((a = root_of(parents, a)) != (b = root_of(parents, b))) {
    const unsigned high = max(a, b), low = min(a, b);
    if (atomicCAS(parents + high, high, low) == high) return;
  }
}

// Without JOINING, each site points to the start of its run of bonds along x within its warp. With it,
// all other bonds are joined.
template <bool JOINING> __device__ __forceinline__ void bond(const Batch& batch, const Sweeps& sweep, unsigned* labels) {
  const unsigned slot = blockIdx.x / SITE_BLOCKS, index = blockIdx.x % SITE_BLOCKS * BLOCK + threadIdx.x;
  const unsigned site = min(index, SITES - 1), lane = threadIdx.x % 32, threshold = *table_of(batch, sweep.varying, slot);
  const unsigned* lattice = spins_of(batch, slot);
  unsigned* parents = labels + (u64)slot * SITES;
  const Address address = address_of(sweep.first, sweep.first_replica_id, slot);
  unsigned random[4], next;
  draw(sweep.key, site, address.call, address.sweep, address.replica_id, random);
  const bool along_x = holds(lattice, site, 1, SIDE, random[0], threshold, next);
  if constexpr (!JOINING) {
    const unsigned breaks = ~__ballot_sync(FULL_WARP, along_x && next > site) & ((1u << lane) - 1);
    if (index < SITES) parents[site] = site - lane + (32 - __clz(breaks));
  } else if (index < SITES) {
    if (along_x && (lane == 31 || next < site)) join(parents, site, next);
    if (holds(lattice, site, SIDE, Fold<3 - DIMENSIONS>::SIDE, random[1], threshold, next)) join(parents, site, next);
    if (DIMENSIONS == 3 && holds(lattice, site, SIDE * Fold<0>::SIDE, Fold<1>::SIDE, random[2], threshold, next))
      join(parents, site, next);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) start_runs(Batch batch, const __grid_constant__ Sweeps sweep, unsigned* labels) {
  bond<false>(batch, sweep, labels);
}

extern "C" __global__ void __launch_bounds__(BLOCK) join_runs(Batch batch, const __grid_constant__ Sweeps sweep, unsigned* labels) {
  bond<true>(batch, sweep, labels);
}

// Each site flips by the coin of its root. `every` says whether the flips are counted.
extern "C" __global__ void __launch_bounds__(BLOCK) flip_clusters(Batch batch, const __grid_constant__ Sweeps sweep, unsigned* labels) {
  const unsigned slot = blockIdx.x / SITE_BLOCKS, site = blockIdx.x % SITE_BLOCKS * BLOCK + threadIdx.x;
  int counts[COUNTS] = {};
  if (site < SITES) {
    const Address address = address_of(sweep.first, sweep.first_replica_id, slot);
    unsigned random[4], bit;
    draw(sweep.key, root_of(labels + (u64)slot * SITES, site), address.call, address.sweep, address.replica_id, random);
    counts[FLIPS] = random[3] < 1u << 31;
    const Index word = word_of(site, bit);
    if (counts[FLIPS]) atomicXor(spins_of(batch, slot) + word, 1u << bit);
  }
  if (sweep.every) add_to_tally<1 << FLIPS, 32>(counts, tally_of(batch, sweep.first_measured, slot), true);
}

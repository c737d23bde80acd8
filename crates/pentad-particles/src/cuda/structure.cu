// Counts the pairs at each distance, for the radial distribution function. The counts are integers, so their order does
// not matter.

// A distance in `float` is off by less than this share.
constexpr float DISTANCE_ROUNDING = 1e-6f;

// The bin of a pair, or the number of bins and more if it is out of range. `metric` is in widths of a bin.
__device__ __forceinline__ unsigned bin_of_pair(const World& w, const PairCounting& job, const Site& a, const Site& b, const Vector& metric) {
  const real squared = square(separation(w, a, b, metric)), beyond = real(job.bins) + 1;
  if (!(squared < beyond * beyond)) return NONE;
#if SINGLE
  const float place = formula::approximate_sqrt(squared);
  if (fabsf(place - rintf(place)) > DISTANCE_ROUNDING * place) return unsigned(place);
  double exactly = 0;
  FOR_AXES {
    const double d = length_of(w, int(a.at[axis] - b.at[axis]), axis);
    exactly += d * d;
  }
  return unsigned(sqrt(exactly) * job.bins_per_length);
#else
  return unsigned(sqrt(squared));
#endif
}

// Meets each pair once, from its first particle, and counts it for both. It needs a fresh list.
extern "C" __global__ void __launch_bounds__(BLOCK) count_pairs(const World w, const PairCounting job) {
  DYNAMIC_SHARED(unsigned, of_block);
  for (unsigned k = threadIdx.x; k < job.shared_counters; k += BLOCK) of_block[k] = 0;
  __syncthreads();
  if (const unsigned i = thread_number() / job.team; i < w.count) {
    const View view = before_sort(w);
    const Site own = fetch(view.sites + i);
    const bool has_classes = job.classes > 1;
    const unsigned row = has_classes ? own.kind * job.classes : 0;
    Vector metric{};
    FOR_AXES metric.along[axis] = real((SINGLE ? w.unit[axis] : 1) * job.bins_per_length);
    search<true>(w, Label(view.labels[i]), job.radius, [&](const Span& span) {
      for (unsigned j = first_in_team(max(span.first, i + 1), job.team); j < span.end; j += job.team) {
        const Site other = fetch(view.sites + j);
        const unsigned bin = bin_of_pair(w, job, own, other, metric);
        if (bin >= job.bins || !span.holds(w, view, j)) continue;
        const unsigned counter = (has_classes ? row + other.kind : 0) * job.bins + bin;
        if (job.shared_counters) atomicAdd(of_block + counter, 1u);
        else atomicAdd(job.counts + counter, 2ull);
      }
    });
  }
  __syncthreads();
  for (unsigned k = threadIdx.x; k < job.shared_counters; k += BLOCK) {
    if (of_block[k]) atomicAdd(job.counts + k, 2ull * of_block[k]);
  }
}

// Counts the pairs at each distance, for the radial distribution function. The counts are integers, so their order does
// not matter.

// A distance in `float` is off by less than this share.
constexpr float DISTANCE_ROUNDING = 1e-6f;

// The bin of a pair, or the number of bins and more if it is out of range. `metric` is in widths of a bin.
__device__ __forceinline__ unsigned bin_of_pair(const World& w, const PairCounting& job, double bins_per_length, const Site& a, const Site& b, const Vector& metric) {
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
  return unsigned(sqrt(exactly) * bins_per_length);
#else
  return unsigned(sqrt(squared));
#endif
}

// A block's part of a histogram. `count` gets the function that counts a site's pairs with the rank's own particles from
// some index on, given a place within some distance of it.
template <class Count> __device__ __forceinline__ void
count_in_block(const World& w, const PairCounting& job, unsigned long long* counts, unsigned long long weight, Count count) {
  DYNAMIC_SHARED(unsigned, of_block);
  for (unsigned k = threadIdx.x; k < job.shared_counters; k += BLOCK) of_block[k] = 0;
  __syncthreads();
  const View view = at_step(w, 0);
  const double range = job.range / w.control->variables.scale, bins_per_length = job.bins / range;
  count(view, [&](const Site& own, const Label& place, float distance, unsigned from) {
    const float radius = (range + w.longest_path + distance) * (1 + MARGIN);
    const bool has_classes = job.classes > 1;
    const unsigned row = has_classes ? own.kind * job.classes : 0;
    Vector metric{};
    FOR_AXES metric.along[axis] = real((SINGLE ? w.unit[axis] : 1) * bins_per_length);
    search<true>(w, place, radius, [&](const Span& span) {
      for (unsigned j = first_in_team(max(span.first, from), job.team); j < span.end; j += job.team) {
        const Site other = fetch(view.sites + j);
        const unsigned bin = bin_of_pair(w, job, bins_per_length, own, other, metric);
        if (bin >= job.bins || !span.holds(w, view, j) || (SPLIT && view.motions[j].path_length < 0)) continue;
        const unsigned counter = (has_classes ? row + other.kind : 0) * job.bins + bin;
        if (job.shared_counters) atomicAdd(of_block + counter, 1u);
        else atomicAdd(counts + counter, weight);
      }
    });
  });
  __syncthreads();
  for (unsigned k = threadIdx.x; k < job.shared_counters; k += BLOCK) {
    if (of_block[k]) atomicAdd(counts + k, weight * of_block[k]);
  }
}

// Meets each pair of the rank's own particles once, from its first particle, and counts it for both. Unless it must
// `always` count, on a fresh list, it does so at the stops that ask for it, each into a histogram of its own.
extern "C" __global__ void __launch_bounds__(BLOCK) count_pairs(const World w, const PairCounting job, unsigned always) {
  wait_for_previous_kernel();
  const Progress& progress = w.control->progress;
  if (!always && !(is_at_stop(w) && w.control->stop.tasks & PAIRS && !progress.is_probing)) return;
  const size_t earlier = always ? 0 : size_t(progress.pair_samples) * job.classes * job.classes * job.bins;
  count_in_block(w, job, job.counts + earlier, 2, [&](const View& view, auto count_around) {
    const unsigned i = thread_number() / job.team;
    if (i >= w.count) return;
    const float path_length = view.motions[i].path_length;
    if (path_length >= 0) count_around(fetch(view.sites + i), Label(view.labels[i]), path_length, i + 1);
  });
}

#if SPLIT
// Counts the pairs of other ranks' particles with this one's, once. The other rank counts them once too.
extern "C" __global__ void __launch_bounds__(BLOCK)
count_pairs_across(const World w, const PairCounting job, const Ghost* message, unsigned count) {
  count_in_block(w, job, job.counts, 1, [&](const View&, auto count_around) {
    if (thread_number() / job.team >= count) return;
    const Ghost ghost = message[thread_number() / job.team];
    Site site{{}, ghost.kind};
    Label place{};
    FOR_AXES {
      place.reference_position[axis] = exact_at(w, ghost.position[axis], axis);
      wrap(w, place.reference_position[axis], axis);
      site.at[axis] = place.reference_position[axis];
    }
    count_around(site, place, 0, 0);
  });
}
#endif

// The traversal of a program: a thread for each site. arguments.rs declares `LocalBox`.

// As Rust's `Zone`.
constexpr int WHOLE = 0, BOUNDARY = 2;

struct Place {
  int x[4], parity;
  unsigned pair;
  bool is_visited, is_owned;
};

INLINE Place locate(const LocalBox& box) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  Place place;
  place.pair = box.parity < 0 ? thread / 64 * 32 + thread % 32 : thread;
  place.parity = box.parity < 0 ? thread / 32 % 2 : box.parity;
  int lowest_bit = place.parity;
  UNROLL for (int axis = 0; axis < 4; axis++) {
    place.x[axis] = place.pair / box.stride[axis] % (box.extent[axis] >> box.shift[axis]) << box.shift[axis];
    lowest_bit ^= place.x[axis];
  }
  UNROLL for (int axis = 0; axis < 4; axis++) place.x[axis] += lowest_bit & box.shift[axis];
  place.is_owned = true;
  bool is_in_boundary = false;
  if (box.is_split) {
    UNROLL for (int axis = 0; axis < 4; axis++) {
      place.is_owned &= box.begin[axis] <= place.x[axis] && place.x[axis] < box.end[axis];
      is_in_boundary |= place.x[axis] < box.interior_begin[axis] || place.x[axis] >= box.interior_end[axis];
    }
  }
  place.is_visited = place.pair < box.pairs && (place.is_owned || box.parity < 0) && (box.zone == WHOLE || is_in_boundary == (box.zone == BOUNDARY));
  return place;
}

// What so many steps along an axis add to the pair. Three steps can pass twice round an extent of 2.
template <int STEPS> INLINE int leap(const LocalBox& box, const Place& place, int axis) {
  const int extent = box.extent[axis], from = place.x[axis];
  int to = from + STEPS;
  UNROLL for (int lap = 0; lap < (STEPS * STEPS == 9 ? 2 : 1); lap++) {
    if (STEPS > 0 && to >= extent) to -= extent;
    if (STEPS < 0 && to < 0) to += extent;
  }
  return ((to >> box.shift[axis]) - (from >> box.shift[axis])) * box.stride[axis];
}

template <bool IS_HALF, int A, int B, int C, int D> INLINE unsigned slot(const LocalBox& box, const Place& place) {
  const unsigned pair = place.pair + leap<A>(box, place, 0) + leap<B>(box, place, 1) + leap<C>(box, place, 2) +
                        leap<D>(box, place, 3);
  return IS_HALF ? pair : whole_slot(pair, place.parity ^ ((A + B + C + D) & 1));
}

// Leaves each warp's share of each sum for `finish_sums`. The boundary's is added to the interior's.
template <int SUMS> INLINE void share_sums(const Numbers<SUMS>& terms, bool counts, bool adds, double* shares) {
  const unsigned warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32, warps = gridDim.x * blockDim.x / 32;
  UNROLL for (int index = 0; index < SUMS; index++) {
    real sum = counts ? terms.v[index] : 0;
    UNROLL for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(FULL_WARP, sum, distance);
    double& share = shares[size_t(index) * warps + warp];
    if (threadIdx.x % 32 == 0) share = adds ? share + sum : sum;
  }
}

// Between point charges and the grid. footprints.rs declares the structs.

// The head of a loop over each `share` along an axis of the footprint with this number.
#define EACH_SHARE(share, job, number, axis)                                                                  \
  _Pragma("unroll 1") for (const Share *share = job.shares + (3 * (number) + axis) * job.width, *share##_end = share + job.width; \
                           share < share##_end && share->index >= 0; share++)

// Adds footprints to the values. A block takes a tile and a thread a point of it, to which it adds the tile's
// members in their order. So every sum is rounded as on the host.
extern "C" __global__ void spread(Real* values, const Footprints job, const Tile* tiles, const unsigned* members) {
  const Tile tile = tiles[blockIdx.x];
  const long long x = tile.corner[0] + threadIdx.x % TILE_X, y = tile.corner[1] + threadIdx.x / TILE_X % TILE_Y,
                  z = tile.corner[2] + threadIdx.x / (TILE_X * TILE_Y);
  if (x >= job.size[0] || y >= job.size[1] || z >= job.size[2]) return;
  Real& target = values[(z * job.size[1] + y) * job.size[0] + x];
  Real value = target;
  for (unsigned member = tile.first; member < tile.end; member++) {
    const long long number = members[member];
    EACH_SHARE(in_z, job, number, 2) if (in_z->index == z)
      EACH_SHARE(in_y, job, number, 1) if (in_y->index == y)
        EACH_SHARE(in_x, job, number, 0) if (in_x->index == x) value = Real(value + in_z->weight * in_y->weight * in_x->weight);
  }
  target = value;
}

// The weighted sum of the values over each footprint.
extern "C" __global__ void interpolate(const Real* values, const Footprints job, double* sums) {
  const long long number = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (number >= job.count) return;
  double sum = 0;
  EACH_SHARE(in_z, job, number, 2) {
    double layer = 0;
    EACH_SHARE(in_y, job, number, 1) {
      double row = 0;
      EACH_SHARE(in_x, job, number, 0) row += in_x->weight * values[(in_z->index * job.size[1] + in_y->index) * job.size[0] + in_x->index];
      layer += in_y->weight * row;
    }
    sum += in_z->weight * layer;
  }
  sums[number] = sum;
}

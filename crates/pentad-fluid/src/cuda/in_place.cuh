// Makes the kernel of `tiles.cu`, which follows, take one slab of the grid. A pass in place has no zones, so that argument
// brings the number of the slab's first block.

struct BlockInGrid {
  unsigned x;
};

INLINE BlockInGrid block_in_grid(int first) { return {blockIdx.x + unsigned(first)}; }

#undef blockIdx
#define blockIdx block_in_grid(zone)
#define zone_holds(zone, is_in_boundary) true

// The look-up of a `CellList`. A group's `x` holds its bits, and `y` its first entry.

constexpr unsigned NONE = ~0u;

// The numbers of an entry, aligned for wide loads.
template <class T> struct __align__(16) Four {
  T at[4];
};

// The entry of the cell with this place in the block, or NONE.
__device__ __forceinline__ unsigned entry_in(const uint2* groups, unsigned place) {
  const uint2 group = load_readonly(groups + place / 32);
  const unsigned up_to_own = group.x << (31 - place % 32);
  return up_to_own >> 31 ? group.y + __popc(up_to_own) - 1 : NONE;
}

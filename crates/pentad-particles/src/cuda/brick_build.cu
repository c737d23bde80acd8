// Cuts columns into bricks, and builds each brick's list. bricks.cuh has the layout.

// The most bins of a brick with its halo, and of the halo on one side.
constexpr int MOST_BINS = 64, MOST_HALO_BINS = 8;

// The slots of one pencil. One that does not exist has no bins.
struct Pencil {
  const unsigned* starts;
  int bins;

  // The index of the first particle from bin x on. Beyond the ends it goes on counting periodic images. It has no
  // branch, so that many loads are in flight.
  __device__ __forceinline__ int before(int x) const {
    const int turns = is_periodic(0) ? (x > bins) - (x < 0) : 0;
    return starts[min(max(x - turns * bins, 0), bins)] + turns * (starts[bins] - starts[0]);
  }
};

__device__ __forceinline__ Pencil no_pencil(const World& w) { return {w.starts, 0}; }

// Pencil (row, layer) of the column whose first own pencil is (y, z). The halo is row and layer 0.
__device__ __forceinline__ Pencil pencil_of(const World& w, int y, int z, int row, int layer) {
  int at[3] = {0, y + row - 1, z + layer - 1};
  bool exists = true;
#pragma unroll
  for (int axis = 1; axis < 3; axis++) {
    const int bins = w.grid.bins[axis];
    exists &= is_periodic(axis) ? at[axis] <= bins : at[axis] >= 0 && at[axis] < bins;
    at[axis] = at[axis] < 0 ? bins - 1 : at[axis] == bins ? 0 : at[axis];
  }
  return {w.starts + (exists ? slot_of(w.grid, 0, at[1], at[2]) : 0), exists ? w.grid.bins[0] : 0};
}

__device__ __forceinline__ bool is_own_pencil(const World& w, int y, int z, int row, int layer) {
  return row >= 1 && row <= SIDE && layer >= 1 && layer <= SIDE && y + row <= w.grid.bins[1] && z + layer <= w.grid.bins[2];
}

// A block takes one section of a column. Bricks get their numbers in any order, which no result depends on.
extern "C" __global__ void __launch_bounds__(BLOCK) cut_bricks(const World w) {
  // Particles before each bin, from the halo's first on: in each layer, and in the column's own pencils.
  __shared__ int layers[WIDE][SECTION + 2 * MOST_HALO_BINS + 1], own[SECTION + 2 * MOST_HALO_BINS + 1];
  // For each bin, where a brick that begins with it ends. Then the first and the end of each brick.
  __shared__ short ends[SECTION], cuts[SECTION][2];
  Progress& progress = w.control->progress;
  if (!begin_rebuilding(w)) return;
  const int y = blockIdx.y * SIDE, z = blockIdx.z * SIDE, halo = w.halo_bins, lane = threadIdx.x;
  const int each = (w.grid.bins[0] + gridDim.x - 1) / gridDim.x, first = blockIdx.x * each, length = min(each, w.grid.bins[0] - first);
  // Each thread runs this code once or twice, so loops that are not unrolled spare it misses of the instruction cache.
  __shared__ Pencil pencils[PENCILS];
  if (lane < PENCILS) pencils[lane] = pencil_of(w, y, z, lane % WIDE, lane / WIDE);
  __syncthreads();
#pragma unroll 1
  for (int k = threadIdx.x; k <= length + 2 * halo; k += BLOCK) {
    int in_own = 0;
#pragma unroll 1
    for (int layer = 0; layer < WIDE; layer++) {
      int in_layer = 0;
#pragma unroll
      for (int row = 0; row < WIDE; row++) {
        const int before = pencils[layer * WIDE + row].before(first - halo + k);
        in_layer = unsigned(in_layer) + before;
        if (is_own_pencil(w, y, z, row, layer)) in_own = unsigned(in_own) + before;
      }
      layers[layer][k] = in_layer;
    }
    own[k] = in_own;
  }
  __syncthreads();

  const auto owned = [&](int from, int to) { return int(unsigned(own[halo + to]) - own[halo + from]); };
  const auto fits = [&](int from, int to) {
    if (to > length || to - from > w.longest_brick) return false;
    int sites[WIDE], staged = 0, window = 0;
#pragma unroll
    for (int layer = 0; layer < WIDE; layer++) {
      sites[layer] = unsigned(layers[layer][to + 2 * halo]) - layers[layer][from] + LAYER_PADDING;
      staged += sites[layer];
      if (layer >= 2) window = max(window, sites[layer] + sites[layer - 1] + sites[layer - 2]);
    }
    return owned(from, to) <= OWN && staged <= STAGED && window <= WINDOW;
  };
  for (int from = threadIdx.x; from < length; from += BLOCK) {
    int to = from;
#pragma unroll 1
    for (int more = MOST_BINS / 2; more; more /= 2) to += fits(from, to + more) ? more : 0;
    ends[from] = to;
  }
  __syncthreads();
  if (lane >= 32) return;

  int bricks = 0, warps = 0;
  for (int from = 0; from < length;) {
    const unsigned filled = __ballot_sync(FULL_WARP, from + lane < length && owned(from, from + lane + 1) > 0);
    from += filled ? __ffs(filled) - 1 : 32;
    if (!filled) continue;
    const int to = ends[from];
    if (to == from) {
      atomicOr(&progress.overflow, TOO_DENSE);
      return;
    }
    if (lane == 0) cuts[bricks][0] = from, cuts[bricks][1] = to;
    bricks++;
    warps += (owned(from, to) + 31) / 32;
    from = to;
  }
  if (bricks == 0) return;
  __syncwarp();
  unsigned first_brick = lane == 0 ? atomicAdd(&progress.bricks, unsigned(bricks)) : 0;
  unsigned first_warp = lane == 0 ? atomicAdd(&progress.warps, unsigned(warps)) : 0;
  first_brick = __shfl_sync(FULL_WARP, first_brick, 0);
  first_warp = __shfl_sync(FULL_WARP, first_warp, 0);
  if (first_brick + bricks > w.list_capacity.bricks || first_warp + warps > w.list_capacity.warps) {
    atomicOr(&progress.overflow, LIST_OVERFLOW);
    return;
  }
  for (int number = lane; number - lane < bricks; number += 32) {
    const int from = number < bricks ? cuts[number][0] : 0, to = number < bricks ? cuts[number][1] : 0;
    const int needed = (owned(from, to) + 31) / 32, through = warp_prefix(needed);
    if (number < bricks) {
      Brick& brick = bricks_of(w)[first_brick + number];
      const double middle[3] = {first + 0.5 * (from + to), y + 0.5 * SIDE, z + 0.5 * SIDE};
      FOR_AXES brick.centre.at[axis] = exact_at(w, middle[axis] / w.grid.density[axis], axis);
      brick.own = owned(from, to), brick.first_warp = first_warp + through - needed;
      brick.x = first + from, brick.length = to - from, brick.y = y, brick.z = z;
    }
    first_warp += __shfl_sync(FULL_WARP, through, 31);
  }
}

// Candidates are tested in pairs of half-precision numbers, in units of the list cutoff. Coordinates are below 4, so
// each is off by at most 2⁻¹⁰, and a distance by less than this margin. Steps apply the exact cutoff.
constexpr float PADDED_CUTOFF = 1.005f;
// Half-precision pairs: 1.0107, which is just above the square of that, and 64.
constexpr unsigned PADDED_CUTOFF_SQUARED = 0x3c0b3c0bu, FAR_AWAY = 0x54005400u;
// A row of a warp's scratch has four bytes for each lane, twice for each eight classes.
constexpr int OCTET_BYTES = 256, ROW_BYTES = OCTETS * OCTET_BYTES;

// For each half of the pairs x, y and z that is near `own`, appends `group` at its cursor in shared memory.
__device__ __forceinline__ void append_near(unsigned x, unsigned y, unsigned z, const unsigned* own, unsigned group, unsigned& even, unsigned& odd) {
#ifdef PENTAD_EMULATOR
  const auto round = [](double value) { return double(hardware::from_half(hardware::to_half(value))); };
  for (int half = 0; half < 2; half++) {
    const auto offset = [&](unsigned pair, int axis) { return round(double(hardware::from_half(pair >> 16 * half)) - hardware::from_half(own[axis])); };
    const double dx = offset(x, 0), dy = offset(y, 1), dz = offset(z, 2);
    unsigned& cursor = half ? odd : even;
    if (round(dz * dz + round(dy * dy + round(dx * dx))) < hardware::from_half(PADDED_CUTOFF_SQUARED & 0xffff)) {
      hardware::dynamic_shared()[cursor] = group;
      cursor += ROW_BYTES;
    }
  }
#else
  asm volatile(
      "{ .reg .b32 d, sum; .reg .pred low, high;\n"
      "  sub.f16x2 d, %2, %5; mul.f16x2 sum, d, d;\n"
      "  sub.f16x2 d, %3, %6; fma.rn.f16x2 sum, d, d, sum;\n"
      "  sub.f16x2 d, %4, %7; fma.rn.f16x2 sum, d, d, sum;\n"
      "  setp.lt.f16x2 low|high, sum, %8;\n"
      "  @low st.shared.u8 [%0], %9; @high st.shared.u8 [%1], %9;\n"
      "  @low add.u32 %0, %0, %10; @high add.u32 %1, %1, %10; }"
      : "+r"(even), "+r"(odd)
      : "r"(x), "r"(y), "r"(z), "r"(own[0]), "r"(own[1]), "r"(own[2]), "r"(PADDED_CUTOFF_SQUARED), "r"(group), "n"(ROW_BYTES));
#endif
}

// The cursor of the start of dynamic shared memory.
__device__ __forceinline__ unsigned first_cursor() {
#ifdef PENTAD_EMULATOR
  return 0;
#else
  return __cvta_generic_to_shared(hardware::dynamic_shared());
#endif
}

// One lane's columns of bytes in its warp's scratch, one for each class.
struct Columns {
  unsigned char* bytes;
  int rows;

  static __device__ __forceinline__ int place_of(int category) {
    const int u = (category - threadIdx.x) & 7;
    return category / 8 * OCTET_BYTES + (u & 4) * 32 + (u & 3);
  }

  // A row of the list.
  __device__ __forceinline__ uint2 row(int number) const {
    const unsigned* words = reinterpret_cast<const unsigned*>(bytes + number * OCTET_BYTES);
    return {words[0], words[32]};
  }

  // Replaces the neighbour at an index in the window by a dummy.
  __device__ __forceinline__ void exclude(int index) const {
    unsigned char* column = bytes + place_of(index & (CLASSES - 1));
    for (int number = 0; number < rows; number++) {
      if (column[number * ROW_BYTES] == index / CLASSES) {
        column[number * ROW_BYTES] = 0;
        return;
      }
    }
  }
};

// What a block knows of its brick.
struct BrickLayout {
  Run runs[PENCILS];
  // For each own pencil: the brick's particles before it, and its first particle.
  int own_before[SIDE * SIDE + 1], own_first[SIDE * SIDE];
  // The staged index of the first particle of each bin, from the halo's first on.
  unsigned short bins[PENCILS][MOST_BINS + 2];
};

__device__ __forceinline__ void make_layout(const World& w, Brick& brick, BrickLayout& layout) {
  const int lane = threadIdx.x % 32, low = brick.x - w.halo_bins, bins = brick.length + 2 * w.halo_bins;
  if (threadIdx.x < 32) {
    const Pencil pencil = lane < PENCILS ? pencil_of(w, brick.y, brick.z, lane % WIDE, lane / WIDE) : no_pencil(w);
    const int first = pencil.before(low), length = pencil.before(low + bins) - first;
    const int start = pencil.before(0), end = pencil.before(pencil.bins), through = warp_prefix(length);
    int at = through - length, padding = 0;
    for (int layer = 0; layer < WIDE; layer++) {
      const int before = __shfl_sync(FULL_WARP, through - length, layer * WIDE);
      padding = ((before + padding + LAYER_PADDING) & -CLASSES) - before;
      if (lane / WIDE == layer) at += padding;
    }
    const bool wraps_low = first < start;
    const Run run = {wraps_low ? first + end - start : first, wraps_low ? first : first - (end - start),
                     static_cast<unsigned short>(min(length, (wraps_low ? start : end) - first)), static_cast<unsigned short>(length), at};
    if (lane < PENCILS) layout.runs[lane] = brick.runs[lane] = run;
  } else if (threadIdx.x < 64) {
    const int row = lane % SIDE + 1, layer = lane / SIDE + 1;
    const Pencil pencil = is_own_pencil(w, brick.y, brick.z, row, layer) ? pencil_of(w, brick.y, brick.z, row, layer) : no_pencil(w);
    const int first = pencil.before(brick.x), length = pencil.before(brick.x + brick.length) - first, through = warp_prefix(length);
    if (lane <= SIDE * SIDE) layout.own_before[lane] = through - length;
    if (lane < SIDE * SIDE) layout.own_first[lane] = first;
  }
  __syncthreads();
  constexpr int TEAM = BLOCK / PENCILS;
  if (const int number = threadIdx.x / TEAM; number < PENCILS) {
    const Pencil pencil = pencil_of(w, brick.y, brick.z, number % WIDE, number / WIDE);
    const int offset = layout.runs[number].at - pencil.before(low);
#pragma unroll 5
    for (int k = threadIdx.x % TEAM; k <= bins; k += TEAM) layout.bins[number][k] = offset + pencil.before(low + k);
  }
}

// Writes a warp's rows from its scratch. `found` and `longest` are a lane's neighbours and its longest column.
__device__ __forceinline__ void write_rows(const World& w, uint2* rows, const Columns& columns, unsigned particle, int staged, int window_group, int found, int longest) {
  Progress& progress = w.control->progress;
  const int lanes = max(__popc(__ballot_sync(FULL_WARP, found > 0)), 1), capacity = w.list_capacity.rows;
  const int byte_rows = OCTETS * min((warp_sum(found) / lanes + 6 * OCTETS) / CLASSES, columns.rows);
  for (int number = 0; number < min(byte_rows, capacity - 1); number++) rows[32 * (1 + number)] = columns.row(number);
  // The offsets so far, and the last four of them.
  unsigned count = 0;
  uint2 four = {0, 0};
  const unsigned room = 4 * max(capacity - 1 - byte_rows, 0);
  uint2* wide = rows + 32 * (1 + byte_rows);
  for (int number = byte_rows; number < OCTETS * min(longest, columns.rows); number++) {
    const uint2 row = columns.row(number);
#pragma unroll
    for (int half = 1; half >= 0; half--) {
      for (unsigned left = half ? row.y : row.x; left;) {
        const unsigned bit = (31 - __clz(left)) & 24, group = left >> bit;
        left ^= group << bit;
        const unsigned offset = group * (16 * CLASSES) + number % OCTETS * 128 + ((2 * bit + 64 * half + 16 * threadIdx.x) & 112);
        four = {four.x << 16 | offset, __funnelshift_l(four.x, four.y, 16)};
        if (++count % 4 == 0 && count <= room) wide[8 * count - 32] = four;
      }
    }
  }
  const int wide_rows = warp_max(int(count + 3) / 4), end = 1 + byte_rows + wide_rows;
  unsigned long long rest = (four.x | static_cast<unsigned long long>(four.y) << 32) & ((1ull << count % 4 * 16) - 1);
  for (int next = count / 4; next < min(wide_rows, int(room / 4)); next++, rest = 0) wide[32 * next] = {unsigned(rest), unsigned(rest >> 32)};
  rows[0] = {particle, ListHeader::of(staged, window_group, byte_rows, wide_rows).bits};
  if (longest > columns.rows) {
    atomicMax(&progress.class_rows_needed, unsigned(longest));
    atomicOr(&progress.overflow, LIST_OVERFLOW);
  } else if (byte_rows > MOST_BYTE_ROWS || wide_rows > MOST_WIDE_ROWS) {
    atomicOr(&progress.overflow, TOO_DENSE);
  } else if (end > capacity) {
    atomicMax(&progress.rows_needed, unsigned(end));
    atomicOr(&progress.overflow, LIST_OVERFLOW);
  }
}

// Dynamic shared memory holds each warp's scratch and then the coordinates. A column that is too long runs on
// into them, which spoils only a list that is then built again with more room.
extern "C" __global__ void __launch_bounds__(BLOCK, OCTETS == 1 ? 3 : 1) build_list(const World w) {
  __shared__ BrickLayout layout;
  DYNAMIC_SHARED(uint4, memory);
  Progress& progress = w.control->progress;
  if (!begin_rebuilding(w) || blockIdx.x >= progress.bricks || progress.bricks > w.list_capacity.bricks || progress.warps > w.list_capacity.warps) return;
  Brick& brick = bricks_of(w)[blockIdx.x];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, scratch_size = w.list_capacity.class_rows * (ROW_BYTES / 16);
  uint4 *scratch = memory + warp * scratch_size, *groups = memory + BLOCK / 32 * scratch_size;
  unsigned short* coordinates = reinterpret_cast<unsigned short*>(groups);
  for (int k = threadIdx.x; k < 3 * STAGED / 8; k += BLOCK) groups[k] = {FAR_AWAY, FAR_AWAY, FAR_AWAY, FAR_AWAY};
  make_layout(w, brick, layout);
  Vector metric;
  FOR_AXES metric.along[axis] = unit_of(w, axis) * real(1 / w.grid.list_cutoff);
  stage(w, layout.runs, Site(brick.centre), at_step(w, 0).sites, metric, 64, [&](int j, const Vector& position, unsigned) {
    FOR_AXES coordinates[axis * STAGED + j] = hardware::to_half(float(position.along[axis]));
  });
  __syncthreads();

  const int bins = brick.length + 2 * w.halo_bins, own = brick.own;
  const float bins_per_cutoff = w.grid.density[0] * w.grid.list_cutoff;
  const float width[3] = {0, float(1 / (w.grid.density[1] * w.grid.list_cutoff)), float(1 / (w.grid.density[2] * w.grid.list_cutoff))};
  const Columns columns = {reinterpret_cast<unsigned char*>(scratch) + 4 * lane, int(w.list_capacity.class_rows)};
  const unsigned first_row = first_cursor() + warp * scratch_size * 16 + 4 * lane;
  for (int t = threadIdx.x; t - lane < own; t += BLOCK) {
    __syncwarp();
    for (int k = lane; k < scratch_size; k += 32) scratch[k] = {0, 0, 0, 0};
    __syncwarp();
    unsigned cursors[CLASSES], particle = NONE;
#pragma unroll
    for (int category = 0; category < CLASSES; category++) cursors[category] = first_row + Columns::place_of(category);
    const auto length_of_column = [&](int category) { return int((cursors[category] - first_row) / ROW_BYTES); };
    int staged = 0, window_group = 0, middle = 0;
    if (t < own) {
      int number = 0;
#pragma unroll
      for (int other = 1; other < SIDE * SIDE; other++) number += t >= layout.own_before[other];
      const int row = number % SIDE + 1, layer = number / SIDE + 1, along = t - layout.own_before[number];
      middle = layer * WIDE + row;
      particle = layout.own_first[number] + along;
      staged = layout.bins[middle][w.halo_bins] + along;
      window_group = layout.runs[(layer - 1) * WIDE].at / CLASSES - 1;
      unsigned pairs[3];
      float position[3];
      FOR_AXES {
        pairs[axis] = coordinates[axis * STAGED + staged] * 0x10001u;
        position[axis] = hardware::from_half(pairs[axis]);
      }
      const float bin = fmaf(position[0], bins_per_cutoff, 0.5f * bins);
      const float into_row = position[1] - (row - 0.5f * WIDE) * width[1], into_layer = position[2] - (layer - 0.5f * WIDE) * width[2];
      // No column can then reach beyond the coordinates.
      const int room = w.list_capacity.class_rows + 6 * STAGED / ROW_BYTES;
      int group = 0, allowed = room;
#pragma unroll
      for (int near = 0; near < 9; near++) {
        const int dy = near % 3 - 1, dz = near / 3 - 1;
        const float gap_y = dy < 0 ? into_row : dy > 0 ? width[1] - into_row : 0, gap_z = dz < 0 ? into_layer : dz > 0 ? width[2] - into_layer : 0;
        const float chord_squared = PADDED_CUTOFF * PADDED_CUTOFF - gap_y * gap_y - gap_z * gap_z;
        if (chord_squared <= 0) continue;
        const float chord = formula::approximate_sqrt(chord_squared) * bins_per_cutoff;
        const unsigned short* starts = layout.bins[middle + dz * WIDE + dy];
        // A group that two pencils share is met once.
        group = max(group, starts[min(max(int(bin - chord), 0), bins)] / CLASSES);
        const int end = (starts[max(min(int(bin + chord) + 1, bins), 0)] + CLASSES - 1) / CLASSES;
        // A long cutoff meets more groups than there is room for, but few of them lengthen any one column.
        if (OCTETS > 1 && allowed >= 0 && allowed < end - group) {
          allowed = room;
#pragma unroll
          for (int category = 0; category < CLASSES; category++) allowed = min(allowed, room - length_of_column(category));
        }
        allowed -= max(end - group, 0);
        if (allowed < 0) continue;
#pragma unroll 1
        for (; group < end; group++) {
          uint4 x[OCTETS], y[OCTETS], z[OCTETS];
#pragma unroll
          for (int octet = 0; octet < OCTETS; octet++) {
            const uint4* eight = groups + OCTETS * group + octet;
            x[octet] = eight[0], y[octet] = eight[STAGED / 8], z[octet] = eight[STAGED / 4];
          }
#pragma unroll
          for (int octet = 0; octet < OCTETS; octet++) {
            unsigned* at = cursors + 8 * octet;
            append_near(x[octet].x, y[octet].x, z[octet].x, pairs, group - window_group, at[0], at[1]);
            append_near(x[octet].y, y[octet].y, z[octet].y, pairs, group - window_group, at[2], at[3]);
            append_near(x[octet].z, y[octet].z, z[octet].z, pairs, group - window_group, at[4], at[5]);
            append_near(x[octet].w, y[octet].w, z[octet].w, pairs, group - window_group, at[6], at[7]);
          }
        }
      }
      if (allowed < 0) atomicOr(&progress.overflow, TOO_DENSE);
    }
    __syncwarp();
    int found = 0, longest = 0;
#pragma unroll
    for (int category = 0; category < CLASSES; category++) {
      const int length = length_of_column(category);
      found += length, longest = max(longest, length);
    }
    if (t < own) {
      columns.exclude(staged - CLASSES * window_group);
      for (size_t k = 0; k < MOST_EXCLUSIONS; k++) {
        const int other = w.exclusions[k * w.count + particle];
        if (unsigned(other) == NONE) break;
        for (int near = 0; near < 9; near++) {
          const Run run = layout.runs[middle + (near / 3 - 1) * WIDE + near % 3 - 1];
          const int m = unsigned(other - run.first) < run.split ? other - run.first : other - run.second >= run.split ? other - run.second : -1;
          if (unsigned(m) < run.length) columns.exclude(run.at + m - CLASSES * window_group);
        }
      }
    }
    write_rows(w, rows_of(w, brick.first_warp + t / 32), columns, particle, staged, window_group, found, longest);
  }
}

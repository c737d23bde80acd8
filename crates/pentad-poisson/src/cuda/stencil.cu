// The differences of a potential, and what the results take from them. Each value has the bits that
// solver/stencil.rs and solver/solution.rs give. stencil.rs declares the structs.

#define INLINE __device__ __forceinline__
#define EACH_AXIS _Pragma("unroll") for (int axis = 0; axis < 3; axis++)

// A point of the slab: its index in the array, and its place in the whole grid.
struct Point {
  long long index, place[3];
};

INLINE Point locate(const Slab& slab, long long index) {
  const long long row = index / slab.axes[0].size, layer = row / slab.axes[1].size;
  return {index,
          {slab.axes[0].start + index - row * slab.axes[0].size, slab.axes[1].start + row - layer * slab.axes[1].size,
           slab.axes[2].start + layer}};
}

// The index of a point's shadow in a layer across an axis.
INLINE long long in_layer(const Axis& along, long long index) {
  return index / (along.stride * along.size) * along.stride + index % along.stride;
}

// The face that a point is next to. Any other point is as on a periodic axis.
INLINE Face face_at(const Axis& along, long long place) {
  return place == 0 ? along.faces[0] : place == along.points - 1 ? along.faces[1] : PERIODIC;
}

// The share of a cell that a point stands for along an axis.
INLINE double share_along(const Axis& along, long long place) {
  return face_at(along, place) == NODE_VALUE || face_at(along, place) == NODE_GRADIENT ? 0.5 : 1;
}

// The potential one step to a side of a point on the slab's rim.
__device__ __noinline__ double past_rim(const Axis& along, const Real* potential, long long index, long long place, int side) {
  const long long last = along.points - 1, shadow = in_layer(along, index);
  const auto at = [&](long long to, int halo) -> double {
    return along.start <= to && to < along.start + along.size ? potential[index + (to - place) * along.stride] : along.halos[halo][shadow];
  };
  const auto inward = [&](long long depth) { return at(side ? last - depth : depth, 1 - side); };
  if (place != side * last) return at(place + 2 * side - 1, side);
  switch (along.faces[side]) {
    case PERIODIC: return at(last - place, side);
    case CELL_VALUE: return 2 * along.walls[side][shadow] - inward(0);
    case CELL_GRADIENT: return inward(0) + along.spacing * along.walls[side][shadow];
    case NODE_GRADIENT: return inward(1) + 2 * along.spacing * along.walls[side][shadow];
    default: return last == 0 ? inward(0) : last == 1 ? 2 * inward(0) - inward(1) : 3 * (inward(0) - inward(1)) + inward(2);
  }
}

INLINE double beside(const Axis& along, const Real* potential, long long index, long long place, int side) {
  if (place != along.start + side * (along.size - 1)) return potential[index + (2 * side - 1) * along.stride];
  if (along.points == 1 && along.faces[0] == PERIODIC) return potential[index];
  return past_rim(along, potential, index, place, side);
}

INLINE double beside(const Slab& slab, const Point& point, int axis, int side) {
  return beside(slab.axes[axis], slab.potential, point.index, point.place[axis], side);
}

// Minus the derivative along an axis.
INLINE double field(const Axis& along, const Real* potential, long long index, long long place) {
  return (beside(along, potential, index, place, 0) - beside(along, potential, index, place, 1)) / (2 * along.spacing);
}

// Whether the point has a seven-point equation: its potential is not given, and it lacks no neighbour.
INLINE bool has_equation(const Slab& slab, const Point& point) {
  bool has = true;
  EACH_AXIS has &= face_at(slab.axes[axis], point.place[axis]) != OPEN && face_at(slab.axes[axis], point.place[axis]) != NODE_VALUE;
  return has;
}

INLINE double residual(const Slab& slab, const Source& source, const Point& point) {
  const double centre = slab.potential[point.index];
  double sum = slab.screening * centre;
  EACH_AXIS sum -= ((beside(slab, point, axis, 0) - centre) + (beside(slab, point, axis, 1) - centre)) * slab.axes[axis].weight;
  return slab.permittivity * sum - source.values[point.index] + source.background;
}

// The charge density that the walls' values stand for at a point.
INLINE double lifted(const Slab& slab, const Point& point) {
  double sum = 0;
  EACH_AXIS for (int side = 0; side < 2; side++) {
    const Axis& along = slab.axes[axis];
    if (point.place[axis] == along.lifted_at[side]) sum += along.lifted[side] * along.walls[side][in_layer(along, point.index)];
  }
  return sum;
}

// The potential on a wall and the charge per area there, at a point next to it.
INLINE double2 surface(const Slab& slab, const Point& point, int across, int side, double density) {
  const Axis& wall = slab.axes[across];
  const double centre = slab.potential[point.index], given = wall.walls[side][in_layer(wall, point.index)];
  const double permittivity = slab.permittivity, h = wall.spacing;
  if (wall.faces[side] == CELL_GRADIENT) return make_double2(centre + 0.5 * h * given, permittivity * given);
  if (wall.faces[side] == NODE_GRADIENT) return make_double2(centre, permittivity * given);
  if (wall.faces[side] == CELL_VALUE) return make_double2(given, 2 * permittivity * (given - centre) / h);
  double curvature = 0, pinned = 0;
  EACH_AXIS {
    if (face_at(slab.axes[axis], point.place[axis]) == NODE_VALUE) pinned += 1;
    else curvature += (beside(slab, point, axis, 0) + beside(slab, point, axis, 1) - 2 * centre) * slab.axes[axis].weight;
  }
  const double lack = permittivity * (slab.screening * centre - curvature) - density;
  const double inner = beside(wall, slab.potential, point.index, side * (wall.points - 1), 1 - side);
  return make_double2(centre, permittivity * (centre - inner) / h + h / 2 * lack / pinned);
}

INLINE long long thread_number() { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }

// One component of the field at some points: `smooth` plus the central difference. Either array may be null.
extern "C" __global__ void differentiate(const __grid_constant__ Slab slab, const Component job) {
  if (thread_number() >= job.count) return;
  const Axis& along = slab.axes[job.axis];
  const long long index = job.first + thread_number(), place = along.start + index / along.stride % along.size;
  const double smooth = job.smooth ? job.smooth[index] : 0;
  job.target[thread_number() * job.step] = Real(smooth + (slab.potential ? field(along, slab.potential, index, place) : 0));
}

// Leaves the block's totals of its threads' `own`. Those from the fifth on are maxima.
template <int COUNT> INLINE void reduce_block(const double (&own)[COUNT], double* totals) {
  __shared__ double shared[COUNT][THREADS];
  _Pragma("unroll") for (int which = 0; which < COUNT; which++) shared[which][threadIdx.x] = own[which];
  __syncthreads();
  if (threadIdx.x >= COUNT) return;
  const double* parts = shared[threadIdx.x];
  double all = parts[0];
  for (int thread = 1; thread < THREADS; thread++) all = threadIdx.x < 4 ? all + parts[thread] : fmax(all, parts[thread]);
  totals[threadIdx.x] = all;
}

// Leaves each block's `Totals` over the points that its threads stride through.
extern "C" __global__ void __launch_bounds__(THREADS) total(const __grid_constant__ Slab slab, const Source source, double* blocks) {
  const double lowest = __longlong_as_double(0xfff0000000000000ull);
  double own[6] = {0, 0, 0, 0, lowest, lowest};
  for (long long index = thread_number(); index < slab.axes[2].stride * slab.axes[2].size; index += gridDim.x * THREADS) {
    const Point point = locate(slab, index);
    const double potential = slab.potential[index], density = source.values[index];
    double share = 1;
    EACH_AXIS share *= share_along(slab.axes[axis], point.place[axis]);
    own[0] += share * density * potential;
    if (has_equation(slab, point)) {
      const double left = residual(slab, source, point), given = density + lifted(slab, point);
      own[1] += left * left, own[2] += given * given;
    }
    own[3] += potential * potential;
    own[4] = fmax(own[4], potential), own[5] = fmax(own[5], -potential);
  }
  reduce_block(own, blocks + 6 * blockIdx.x);
}

// The same for the `WallTotals` of the face blockIdx.y, if that is a wall and the slab touches it.
extern "C" __global__ void __launch_bounds__(THREADS) total_on_walls(const __grid_constant__ Slab slab, const Source source, double* blocks) {
  const int across = blockIdx.y / 2, side = blockIdx.y % 2;
  const Axis& wall = slab.axes[across];
  const long long layer = side * (wall.points - 1) - wall.start, count = slab.axes[2].stride * slab.axes[2].size / wall.size;
  if (!wall.walls[side] || layer < 0 || layer >= wall.size) return;
  double own[2] = {};
  for (long long shadow = thread_number(); shadow < count; shadow += gridDim.x * THREADS) {
    const Point point = locate(slab, (shadow / wall.stride * wall.size + layer) * wall.stride + shadow % wall.stride);
    const double2 both = surface(slab, point, across, side, source.values[point.index]);
    double area = 1;
    EACH_AXIS if (axis != across) area *= slab.axes[axis].spacing * share_along(slab.axes[axis], point.place[axis]);
    const double charge = both.y * area;
    own[0] += charge, own[1] += 0.5 * both.x * charge;
  }
  reduce_block(own, blocks + 2 * (blockIdx.y * gridDim.x + blockIdx.x));
}

// An observable at a list of points.
extern "C" __global__ void sample(const __grid_constant__ Slab slab, const Source source, const Samples job) {
  if (thread_number() >= job.count) return;
  const Point point = locate(slab, job.indices[thread_number()]);
  double value = 0;
  switch (job.observable) {
    case POTENTIAL: value = slab.potential[point.index]; break;
    case SOURCE: value = source.values[point.index]; break;
    case FIELD_STRENGTH:
      EACH_AXIS {
        const double component = field(slab.axes[axis], slab.potential, point.index, point.place[axis]);
        value += component * component;
      }
      value = sqrt(value);
      break;
    case RESIDUAL: value = has_equation(slab, point) ? residual(slab, source, point) : __longlong_as_double(0x7ff8000000000000ull); break;
  }
  job.values[thread_number()] = value;
}

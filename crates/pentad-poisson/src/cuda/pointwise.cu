// The kernels that touch each value by itself. mod.rs declares their structs and constants.

// to = keep * to + scale * values, on a rectangle of points.
extern "C" __global__ void blend(Real* to, const Real* values, long long width, long long count, long long step,
                                 long long row_step, Real keep, Real scale) {
  const long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) return;
  Real& value = to[index % width * step + index / width * row_step];
  value = keep * value + scale * values[index];
}

// Along one axis, raises largest[0] to the source's misfit at the walls, and largest[1] to its change between
// neighbours. The bits of magnitudes are in their order.
extern "C" __global__ void measure_fit(unsigned long long* largest, const Real* source, long long count, long long points,
                                       long long stride, const Filters filters) {
  const long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) return;
  const auto raise = [&](int which, double value) {
    const unsigned long long bits = __double_as_longlong(value < 0 ? -value : value + 0.0);
    if (bits > largest[which]) atomicMax(largest + which, bits);
  };
  const long long place = index / stride % points;
  if (place + 1 < points) raise(1, double(source[index + stride]) - double(source[index]));
  for (int side = 0; side < 2; side++) {
    if (place != side * (points - 1)) continue;
    double sum = 0;
    for (int depth = 0; depth < DEPTH && depth < points; depth++) {
      sum += filters.weights[side][depth] * source[index + (side ? -depth : depth) * stride];
    }
    raise(0, sum);
  }
}

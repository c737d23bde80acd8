// A source that is a formula, with the bits that the host gives. formula.rs declares the structs and `formula`.

__device__ __noinline__ double value_at(const Points& points, long long x, long long row) {
  const long long indices[3] = {points.start[0] + x, points.start[1] + row % points.size[1], points.start[2] + row / points.size[1]};
  double variables[6];
  _Pragma("unroll") for (int axis = 0; axis < 3; axis++) {
    variables[axis] = points.origin[axis] + (double(indices[axis]) + points.offset) * points.spacing[axis];
    variables[3 + axis] = double(indices[axis]);
  }
  return formula(variables);
}

// Sets an array of doubles or of floats to the values at all points.
extern "C" __global__ void evaluate(const __grid_constant__ Points points, void* values, int is_double) {
  const long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x, row = index / points.size[0];
  if (row >= points.size[1] * points.size[2]) return;
  const double value = value_at(points, index - row * points.size[0], row);
  if (is_double) static_cast<double*>(values)[index] = value;
  else static_cast<float*>(values)[index] = float(value);
}

// For each row, Kahan's sum of the weighted values and the plain sum of their magnitudes. The second is NaN if a
// value is, or is beyond `largest`.
extern "C" __global__ void integrate(const __grid_constant__ Points points, const double* weights, double largest, double2* rows) {
  const long long row = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= points.size[1] * points.size[2]) return;
  double sum = 0, lost = 0, magnitude = 0;
  for (long long x = 0; x < points.size[0]; x++) {
    const double value = value_at(points, x, row), term = value * weights[x], next = sum + (term + lost);
    lost = (term + lost) - (next - sum);
    sum = next;
    magnitude += fabs(value) <= largest ? fabs(term) : __longlong_as_double(0x7ff8000000000000ull);
  }
  rows[row] = make_double2(sum, magnitude);
}

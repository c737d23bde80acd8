// Multiplies cuFFT's half spectrum. A block takes a run of one plane's entries, four to a thread.
extern "C" __global__ void __launch_bounds__(256)
    multiply(Complex* spectrum, const Real* along_x, const Real* along_y, const Real* along_z, unsigned row, unsigned plane, Real scale) {
  const unsigned runs = (plane + 1023) / 1024, z = blockIdx.x / runs, first = blockIdx.x % runs * 1024 + threadIdx.x;
  Complex v[4], *entries = spectrum + (long long)z * plane;
#pragma unroll
  for (int n = 0; n < 4; n++) {
    if (first + 256 * n < plane) v[n] = entries[first + 256 * n];
  }
#pragma unroll
  for (int n = 0; n < 4; n++) {
    const unsigned index = first + 256 * n;
    if (index >= plane) return;
    const Real factor = inverse(scale, __ldg(along_x + index % row) + __ldg(along_y + index / row) + __ldg(along_z + z));
    entries[index] = {v[n].x * factor, v[n].y * factor};
  }
}

// The kernels that serve every field and program. `real` is double, and arguments.rs declares `Transfer`.

__device__ __forceinline__ void move_number(const char* from, int from_bytes, char* to, int to_bytes) {
  const double number = from_bytes == 8 ? *reinterpret_cast<const double*>(from) : *reinterpret_cast<const float*>(from);
  if (to_bytes == 8) *reinterpret_cast<double*>(to) = number;
  else *reinterpret_cast<float*>(to) = number;
}

// Moves the numbers of a list of sites into a field or out of it, a thread for each number.
extern "C" __global__ void __launch_bounds__(256) transfer(const Transfer job) {
  const size_t thread = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const int entry = thread / job.width, number = thread % job.width;
  if (entry >= job.count) return;
  int x[4];
  unsigned rest = job.sites[entry];
  for (int axis = 0; axis < 4; axis++) x[axis] = rest % job.extent[axis], rest /= job.extent[axis];
  const unsigned slot = job.is_half ? pair_of(x, job.extent) : whole_slot(x, job.extent);
  const int site_bytes = job.width * job.bytes, byte = number * job.bytes, word = byte / 16;
  char* at = job.field + size_t(slot / 32) * 32 * site_bytes + word * 32 * 16 +
             slot % 32 * (word < site_bytes / 16 ? 16 : 8) + byte % 16;
  char* value = job.values + (size_t(entry) * job.stride + number) * job.value_bytes;
  if (job.is_writing) move_number(value, job.value_bytes, at, job.bytes);
  else move_number(at, job.bytes, value, job.value_bytes);
}

// Adds up the warps' shares in a fixed order, a block for each sum.
extern "C" __global__ void __launch_bounds__(FINISHERS) finish_sums(const double* shares, unsigned warps, double* sums) {
  __shared__ double parts[FINISHERS];
  double sum = 0;
  _Pragma("unroll 8") for (unsigned warp = threadIdx.x; warp < warps; warp += blockDim.x)
    sum += shares[size_t(blockIdx.x) * warps + warp];
  parts[threadIdx.x] = sum;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = parts[0];
}

// Copies a box between two arrays.

template <class Unit> __device__ __forceinline__ void copy_unit(const BoxCopy& job) {
  const unsigned long long number = (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (number >= job.units) return;
  const unsigned long long row = number / job.width, x = number - row * job.width, z = row / job.height, y = row - z * job.height;
  auto at = [&](const Side& side) { return reinterpret_cast<Unit*>(side.address) + x + y * side.row + z * side.layer; };
  *at(job.to) = *at(job.from);
}

extern "C" __global__ void copy_1(const BoxCopy job) { copy_unit<unsigned char>(job); }
extern "C" __global__ void copy_4(const BoxCopy job) { copy_unit<unsigned>(job); }
extern "C" __global__ void copy_8(const BoxCopy job) { copy_unit<unsigned long long>(job); }
extern "C" __global__ void copy_16(const BoxCopy job) { copy_unit<uint4>(job); }

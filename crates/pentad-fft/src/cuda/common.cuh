// Complex numbers, butterflies of any small size, and what all transform kernels do with their tables.
// The host has defined `Real` and `Complex`, CUDA's vector of two, and the structs of arguments.rs.

#define INLINE __device__ __forceinline__

INLINE Complex operator+(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }
INLINE Complex operator-(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }
INLINE Complex operator*(Complex a, Complex b) { return {fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x)}; }
INLINE Complex add_scaled(Complex sum, Complex a, Real b) { return {fma(a.x, b, sum.x), fma(a.y, b, sum.y)}; }
INLINE Complex add_product(Complex sum, Complex a, Complex b) {
  return {fma(a.x, b.x, fma(-a.y, b.y, sum.x)), fma(a.x, b.y, fma(a.y, b.x, sum.y))};
}
// The product with -i.
INLINE Complex turned(Complex a) { return {a.y, -a.x}; }

// cos(2 pi k / n), for the compiler to evaluate.
constexpr __host__ __device__ double cosine(int k, int n) {
  k %= n;
  if (2 * k > n) return cosine(n - k, n);
  if (4 * k > n) return -cosine(n - 2 * k, 2 * n);
  const bool is_sine = 8 * k > n;
  const double x = 6.283185307179586477 * (is_sine ? (n - 4 * k) / (4.0 * n) : double(k) / n);
  double sum = 1;
  for (int order = 20 + is_sine; order > 1; order -= 2) sum = 1 - sum * x * x / (order * (order - 1));
  return is_sine ? x * sum : sum;
}

template <int n> struct Roots {
  Real re[n], im[n];
  constexpr __host__ __device__ Roots() : re(), im() {
    for (int k = 0; k < n; k++) re[k] = Real(cosine(k, n)), im[k] = Real(cosine(4 * k + n, 4 * n));
  }
};

constexpr __host__ __device__ int least_factor(int n) {
  int factor = 2;
  while (n % factor) factor++;
  return factor;
}

// The Fourier transform of n registers.
template <int n> INLINE void butterfly(Complex* v) {
  constexpr Roots<n> roots;
  if constexpr (n == 2) {
    const Complex first = v[0];
    v[0] = first + v[1], v[1] = first - v[1];
  } else if constexpr (n > 2 && least_factor(n > 2 ? n : 2) == n) {
    Complex sums[n / 2 + 1], differences[n / 2 + 1];
    const Complex centre = v[0];
#pragma unroll
    for (int j = 1; j <= n / 2; j++) sums[j] = v[j] + v[n - j], differences[j] = v[j] - v[n - j], v[0] = v[0] + sums[j];
#pragma unroll
    for (int k = 1; k <= n / 2; k++) {
      Complex even = add_scaled(centre, sums[1], roots.re[k]);
      Complex odd = {differences[1].x * roots.im[k], differences[1].y * roots.im[k]};
#pragma unroll
      for (int j = 2; j <= n / 2; j++) {
        even = add_scaled(even, sums[j], roots.re[j * k % n]);
        odd = add_scaled(odd, differences[j], roots.im[j * k % n]);
      }
      v[k] = even - turned(odd), v[n - k] = even + turned(odd);
    }
  } else if constexpr (n > 2) {
    constexpr int p = n % 4 == 0 && n > 4 ? 4 : least_factor(n), q = n / p;
    Complex parts[p][q];
#pragma unroll
    for (int i = 0; i < n; i++) parts[i % p][i / p] = v[i];
#pragma unroll
    for (int i = 0; i < p; i++) butterfly<q>(parts[i]);
#pragma unroll
    for (int k = 0; k < q; k++) {
      Complex across[p];
#pragma unroll
      for (int i = 0; i < p; i++) {
        const Complex term = parts[i][k];
        across[i] = i * k == 0 ? term : 4 * i * k == n ? turned(term) : term * Complex{roots.re[i * k], roots.im[i * k]};
      }
      butterfly<p>(across);
#pragma unroll
      for (int i = 0; i < p; i++) v[k + i * q] = across[i];
    }
  }
}

// 1 / x to the last place or so, for a normal number. The branch of a true division makes a kernel spill.
INLINE float branchless_reciprocal(float x) { return reciprocal(x); }
INLINE double branchless_reciprocal(double x) {
  double r;
#ifdef PENTAD_EMULATOR
  r = (1 + 0x1p-20) / x;
#else
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
#endif
  const double error = fma(-x, r, 1.0);
  r = fma(r, fma(error, error, error), r);
  return fma(r, fma(-x, r, 1.0), r);
}

INLINE Real inverse(Real scale, Real level) {
  const Real quotient = scale * branchless_reciprocal(level);
  return level > 0 ? quotient : 0;
}

// The multiplier along one line in z.
template <bool tabulated> struct Factors {
  const Real *levels, *table;
  const long long* offsets;
  Real across, scale;

  INLINE Factors(const Multiplier& multiplier, long long x, long long y) {
    if constexpr (tabulated) {
      offsets = (const long long*)multiplier.along[2];
      table = multiplier.table + __ldg((const long long*)multiplier.along[0] + x) + __ldg((const long long*)multiplier.along[1] + y);
    } else {
      levels = (const Real*)multiplier.along[2], scale = __ldg(multiplier.scale);
      across = __ldg((const Real*)multiplier.along[0] + x) + __ldg((const Real*)multiplier.along[1] + y);
    }
  }

  INLINE Real operator()(int z) const {
    if constexpr (tabulated) return __ldg(table + __ldg(offsets + z));
    else return inverse(scale, across + __ldg(levels + z));
  }
};

// One entry of a mix of the values at `from`, which lie `stride` apart.
INLINE Complex mixed(const Mix& mix, int entry, const Complex* from, int stride) {
  const uint2 terms = __ldg(mix.from + entry);
  const Complex* weights = mix.weights[entry];
  return add_product(from[terms.x * stride] * __ldg(weights), from[terms.y * stride], __ldg(weights + 1));
}

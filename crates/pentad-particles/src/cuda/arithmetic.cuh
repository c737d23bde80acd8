// What the traced formulas find before them, inside `namespace formula`.

// Within one unit in the last place, which saves a tenth of a pair's instructions in `float` and half of them in
// `double`. Sums in id order keep the prelude's, which is correctly rounded.
#if !SUMS_IN_ID_ORDER && !defined(PENTAD_EMULATOR)
__device__ __forceinline__ float reciprocal(float x) { return hardware::approximate_reciprocal(x); }

__device__ __forceinline__ double reciprocal(double x) {
  double estimate;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
  // With 1/x = estimate/(1 − e), two terms of the series triple the 20 bits.
  const double e = fma(-x, estimate, 1.0);
  return fma(estimate, fma(e, e, e), estimate);
}
#endif

// A square root that is good to 2⁻²², for bounds that have a margin.
__device__ __forceinline__ float approximate_sqrt(float x) {
#ifdef PENTAD_EMULATOR
  return sqrtf(x);
#else
  float root;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
  return root;
#endif
}

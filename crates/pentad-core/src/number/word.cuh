// Bit n of the result is bit 4a + 2b + c of TABLE, for the bits n of a, b and c.
template <unsigned TABLE> __device__ __forceinline__ unsigned by_table(unsigned a, unsigned b, unsigned c) {
#ifdef PENTAD_EMULATOR
  const auto of_c = [c](unsigned pair) { return (pair & 2 ? c : 0u) | (pair & 1 ? ~c : 0u); };
  const auto of_b = [&](unsigned four) { return (b & of_c(four >> 2)) | (~b & of_c(four)); };
  return (a & of_b(TABLE >> 4)) | (~a & of_b(TABLE));
#else
  unsigned result;
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(TABLE));
  return result;
#endif
}

// Adds thermal noise to a cell that has just collided. The counter is that of `noise::counter`.

INLINE unsigned global_index(int local, int first, int cells) { return first == 0 && HALO_FACES == 0 ? local : unsigned(local + first) % cells; }

// A byte of a word, less its mean. It is put into the significand of 2^15, since conversions are slow.
INLINE Real centred_byte(unsigned word, int byte) {
  const unsigned bits = (byte == 0 ? word << 8 : word >> 8 * (byte - 1)) & 0xff00u | 0x47000000u;
  return __uint_as_float(bits) - float(32768 + BYTE_MEAN);
}

INLINE void add_noise(const Constants& constants, const Real* timed, int x, int y, int z, Real* f) {
  const unsigned gx = global_index(x, FIRST_X, GLOBAL_X), gy = global_index(y, FIRST_Y, GLOBAL_Y), gz = global_index(z, FIRST_Z, GLOBAL_Z);
  const unsigned low = unsigned(load_readonly(timed + STEP)), high = unsigned(load_readonly(timed + STEP + 1));
  unsigned words[4 * DRAWS];
  UNROLLED for (unsigned number = 0; number < DRAWS; number++) {
    draw(constants.key, gx | gz << 24, gy | gz >> 8 << 24, low | gz >> 16 << 24, high | number << 24, words + 4 * number);
  }
  Real random[Q];
  UNROLLED for (int q = 0; q < Q; q++) {
    random[q] = centred_byte(words[q / 4], q % 4);
    f[q] = widen(narrow<Stored>(f[q]));
  }
  fluctuate(constants.amplitudes, random, f);
}

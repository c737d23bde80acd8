// The plain program that the spins' CPU path is compared with: Metropolis on a square lattice at T_c,
// with a byte for each spin, a table of thresholds and the xoshiro128+ generator of Blackman and Vigna.
//
//     cc -O3 -march=native benchmarks/ising_scalar.c -lm -o ising_scalar && ./ising_scalar

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SIDE = 1024, BURN_IN = 100, SWEEPS = 200 };

static signed char spins[SIDE][SIDE];
static uint32_t state[4] = {0x9e3779b9, 0x243f6a88, 0xb7e15162, 0x6a09e667};

static uint32_t next_random(void) {
  const uint32_t result = state[0] + state[3], shifted = state[1] << 9;
  state[2] ^= state[0], state[3] ^= state[1], state[1] ^= state[2], state[0] ^= state[3];
  state[2] ^= shifted, state[3] = state[3] << 11 | state[3] >> 21;
  return result;
}

static long sweep(const uint32_t thresholds[5]) {
  long flips = 0;
  for (unsigned y = 0; y < SIDE; y++) {
    for (unsigned x = 0; x < SIDE; x++) {
      const int pull = spins[y][(x + 1) % SIDE] + spins[y][(x - 1) % SIDE] + spins[(y + 1) % SIDE][x] + spins[(y - 1) % SIDE][x];
      const int cost = spins[y][x] * pull;
      if (cost <= 0 || next_random() < thresholds[cost]) spins[y][x] *= -1, flips++;
    }
  }
  return flips;
}

int main(void) {
  uint32_t thresholds[5] = {0};
  for (int cost = 1; cost < 5; cost++) thresholds[cost] = ldexp(exp(-cost * log(1 + sqrt(2))), 32);
  memset(spins, 1, sizeof spins);
  for (int step = 0; step < BURN_IN; step++) sweep(thresholds);
  const clock_t start = clock();
  long flips = 0;
  for (int step = 0; step < SWEEPS; step++) flips += sweep(thresholds);
  const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC, attempts = (double)SIDE * SIDE * SWEEPS;
  printf("%.3f attempted flips per ns, of which %.4f are accepted\n", attempts / seconds / 1e9, flips / attempts);
  return 0;
}

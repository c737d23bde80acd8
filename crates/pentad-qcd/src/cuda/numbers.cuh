// Values, and how they rest in memory. The source defines `real` before this.

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

template <int N> struct Numbers {
  real v[N];
};

template <int N> INLINE Numbers<N> filled(real number) {
  Numbers<N> value;
  UNROLL for (int k = 0; k < N; k++) value.v[k] = number;
  return value;
}

template <int OFFSET, int N, int M> INLINE Numbers<N> part(const Numbers<M>& whole) {
  Numbers<N> value;
  UNROLL for (int k = 0; k < N; k++) value.v[k] = whole.v[OFFSET + k];
  return value;
}

template <int N, int M> INLINE Numbers<N + M> joined(const Numbers<N>& a, const Numbers<M>& b) {
  Numbers<N + M> value;
  UNROLL for (int k = 0; k < N; k++) value.v[k] = a.v[k];
  UNROLL for (int k = 0; k < M; k++) value.v[N + k] = b.v[k];
  return value;
}

// Number k of some 32-bit words that hold doubles, floats, or shorts in steps of 1 / 32767.
template <class Element> INLINE real unpacked(const unsigned* words, int k) {
  if constexpr (sizeof(Element) == 8) return __hiloint2double(words[2 * k + 1], words[2 * k]);
  else if constexpr (sizeof(Element) == 4) return __uint_as_float(words[k]);
  else return float(short(words[k / 2] >> 16 * (k % 2))) * (1.f / 32767.f);
}

template <class Element> INLINE void pack(unsigned* words, int k, real number) {
  if constexpr (sizeof(Element) == 8) {
    words[2 * k] = __double2loint(number);
    words[2 * k + 1] = __double2hiint(number);
  } else if constexpr (sizeof(Element) == 4) {
    words[k] = __float_as_uint(float(number));
  } else {
    const unsigned bits = max(-32767, min(32767, __float2int_rn(float(number) * 32767.f))) & 0xffff;
    words[k / 2] = k % 2 ? words[k / 2] | bits << 16 : bits;
  }
}

enum Access { INPUT, STREAM, OUTPUT };

template <Access ACCESS, class Word> INLINE Word fetch(const Word* word) {
  if constexpr (ACCESS == INPUT) return __ldg(word);
  else if constexpr (ACCESS == STREAM) return __ldcs(word);
  else return *word;
}

// N numbers for each slot. GROUP slots lie together: the first 16 bytes of each, then the next 16, and
// last any 8 that remain. So neighbouring threads read whole lines, with the widest loads.
template <class Element, int N, int GROUP = 32> struct Field {
  static constexpr int BYTES = N * sizeof(Element), WIDE = BYTES / 16;
  static_assert(BYTES % 8 == 0, "a slot is a whole number of narrow words");
  char* base;

  INLINE char* group(unsigned slot) const { return base + size_t(slot / GROUP) * (GROUP * BYTES); }
  INLINE uint4* wide(unsigned slot) const { return reinterpret_cast<uint4*>(group(slot)) + slot % GROUP; }
  INLINE uint2* narrow(unsigned slot) const {
    return reinterpret_cast<uint2*>(group(slot) + 16 * WIDE * GROUP) + slot % GROUP;
  }

  template <Access ACCESS = OUTPUT> INLINE Numbers<N> load(unsigned slot) const {
    unsigned words[BYTES / 4];
    UNROLL for (int k = 0; k < WIDE; k++) {
      const uint4 word = fetch<ACCESS>(wide(slot) + k * GROUP);
      words[4 * k] = word.x, words[4 * k + 1] = word.y, words[4 * k + 2] = word.z, words[4 * k + 3] = word.w;
    }
    if constexpr (BYTES % 16 != 0) {
      const uint2 word = fetch<ACCESS>(narrow(slot));
      words[4 * WIDE] = word.x, words[4 * WIDE + 1] = word.y;
    }
    Numbers<N> value;
    UNROLL for (int k = 0; k < N; k++) value.v[k] = unpacked<Element>(words, k);
    return value;
  }

  INLINE void store(unsigned slot, const Numbers<N>& value) const {
    unsigned words[BYTES / 4];
    UNROLL for (int k = 0; k < N; k++) pack<Element>(words, k, value.v[k]);
    UNROLL for (int k = 0; k < WIDE; k++)
      wide(slot)[k * GROUP] = make_uint4(words[4 * k], words[4 * k + 1], words[4 * k + 2], words[4 * k + 3]);
    if constexpr (BYTES % 16 != 0) *narrow(slot) = make_uint2(words[4 * WIDE], words[4 * WIDE + 1]);
  }
};

// The slot of a site in a whole field: 32 even sites take turns with 32 odd ones. `pair` numbers the
// pairs of sites that differ in the lowest bit of y, with x fastest, and is the slot in a half field.
INLINE unsigned whole_slot(unsigned pair, int parity) { return pair / 32 * 64 + 32 * parity + pair % 32; }

INLINE unsigned pair_of(const int* x, const int* extent) {
  return ((x[3] * extent[2] + x[2]) * (extent[1] / 2) + x[1] / 2) * extent[0] + x[0];
}

INLINE unsigned whole_slot(const int* x, const int* extent) {
  return whole_slot(pair_of(x, extent), (x[0] + x[1] + x[2] + x[3]) & 1);
}

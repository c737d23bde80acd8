// What passes between the populations and a temperature. Both kernels take a thread for each cell of the block.

extern "C" __global__ void __launch_bounds__(THREADS)
    read_transport(const Stored* state, const Tables tables, const Constants constants, const unsigned* sets, const Real* shares,
                   Real* out) {
  const Cell cell = cell_of(Region{{0, 0, 0}, {NX, NY, NZ}}, Offset(thread_number()));
  if (!cell.exists) return;
  // The way to the cell before this one, to itself and to the one after it, along each axis.
  const int own[3] = {cell.x, cell.y, cell.z};
  Offset ways[3][3];
  UNROLLED for (int axis = 0; axis < 3; axis++) UNROLLED for (int level = 0; level < 3; level++) {
    ways[axis][level] = level == 1 ? 0 : (fold(axis, own[axis] + level - 1) - own[axis]) * stride(axis);
  }
  const Stored* centre = state + place(cell.x, cell.y, cell.z);
  auto sent = [&](int n, int q) { return widen(load_readonly(centre + (ways[0][n % 3] + ways[1][n / 3 % 3] + ways[2][n / 9] + q * PITCH))); };

  const unsigned set = load_readonly(sets + thread_number());
  Real carried[COMPONENTS] = {};
  // A solid's populations may hold anything, but have no share.
#define ADD(number, part, q, from, to, plain)                                                                \
  {                                                                                                          \
    const Real share = set == PLAIN ? Real(plain) : load_readonly(shares + (long long)set * CROSSINGS + number); \
    const Real sum = with_link(carried[part], share, sent(from, q), sent(to, opposite(q)));                  \
    carried[part] = share != 0 ? sum : carried[part];                                                        \
  }
  FOR_CROSSINGS(ADD)
  if constexpr (EDDIES) {
    Real f[Q], force[3];
    UNROLLED for (int q = 0; q < Q; q++) f[q] = sent(CENTRE, q);
    force_on(tables, constants.force, cell.x, cell.y, cell.z, force);
    carried[COMPONENTS - 1] = is_solid(word_at(tables, cell.x, cell.y, cell.z)) ? 0 : eddy_diffusivity(force, f);
  }
  const Offset row = (Offset(cell.z) * NY + cell.y) * COMPONENTS;
  UNROLLED for (int part = 0; part < COMPONENTS; part++) out[(row + part) * NX + cell.x] = carried[part];
}

extern "C" __global__ void __launch_bounds__(THREADS) set_buoyancy(const Real* temperatures, Real* field) {
  const Cell cell = cell_of(Region{{0, 0, 0}, {NX, NY, NZ}}, Offset(thread_number()));
  if (!cell.exists) return;
  Real force[3];
  buoyant_force(load_readonly(temperatures + thread_number()), force);
  UNROLLED for (int axis = 0; axis < 3; axis++) if (BUOYANT_AXES >> axis & 1) {
    field[force_place(axis, 0, cell.x, cell.y, cell.z)] = force[axis];
  }
}

// What passes between the populations and a temperature. Both kernels take a thread for each cell of the block.

extern "C" __global__ void __launch_bounds__(THREADS)
    read_transport(const Stored* state, const Tables tables, const Constants constants, Real* out) {
  const Cell cell = cell_of(Region{{0, 0, 0}, {NX, NY, NZ}}, Offset(thread_number()));
  if (!cell.exists) return;
  Real f[Q], force[3], carried[COMPONENTS];
  UNROLLED for (int q = 0; q < Q; q++) f[q] = widen(load_readonly(state + place(cell.x, cell.y, cell.z) + q * PITCH));
  force_on(tables, constants.force, cell.x, cell.y, cell.z, force);
  transport(force, f, carried);
  const bool solid = is_solid(word_at(tables, cell.x, cell.y, cell.z));
  const Offset row = (Offset(cell.z) * NY + cell.y) * COMPONENTS;
  UNROLLED for (int part = 0; part < COMPONENTS; part++) out[(row + part) * NX + cell.x] = solid ? 0 : carried[part];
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

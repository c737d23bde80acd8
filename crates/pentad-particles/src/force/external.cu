// The variables are `EXTERNAL_VARIABLES`.
template <bool MEASURES> __device__ __forceinline__ void add_external(const World& w, const View& view, int step, unsigned i, const Site& own, Sum<MEASURES>& sum) {
  const Label label = view.labels[i];
  double variables[6] = {}, external[3];
  FOR_AXES variables[axis] = in_box(w, own, label, axis);
  variables[3] = double(w.control->step + step) * w.control->elapsing;
  variables[4] = own.kind + 1;
  variables[5] = mass_of(w, label.local_index) / MASS_UNIT;
  formula::external(variables, external);
  FOR_AXES sum.force.along[axis] += real(external[axis]);
}

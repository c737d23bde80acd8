// As `BondedForces::add_one`, for the terms that `resolve_bonded_terms` has laid out.
template <bool MEASURES> __device__ __forceinline__ void add_bonded(const World& w, const View& view, int, unsigned i, const Site& own, Sum<MEASURES>& sum) {
  const Vector metric = metric_of(w);
  for_families([&](auto family) {
    using F = decltype(family);
    constexpr int ARMS = F::MEMBERS - 1, AT_ONCE = F::AT_ONCE;
#pragma unroll AT_ONCE
    for (size_t k = 0; k < F::MOST; k++) {
      const typename F::Term term = F::term(w, i, k);
      if (term.others[0] == NONE) {
        if (F::MOST > AT_ONCE) break;
        continue;
      }
      // The particle starts as the first member, and changes places with those before it.
      const unsigned place = term.tag % F::PLACES;
      Site members[F::MEMBERS] = {own};
#pragma unroll
      for (int m = 1; m <= ARMS; m++) {
        members[m] = fetch(view.sites + term.others[m - 1]);
        if (m <= place) members[m - 1] = members[m], members[m] = own;
      }
      real arms[ARMS][3] = {}, on_arms[ARMS][3], factor, whole;
#pragma unroll
      for (int arm = 0; arm < ARMS; arm++) {
        const Vector d = separation(w, members[arm + (arm > 0)], members[1], metric);
        FOR_AXES arms[arm][axis] = d.along[axis];
      }
      formula::bonded<F::INDEX>(arms, term.tag / F::PLACES, w.tables, factor, on_arms, whole);
      FOR_AXES {
        real on_own = place == 1 ? -on_arms[0][axis] : on_arms[0][axis];
#pragma unroll
        for (int arm = 1; arm < ARMS; arm++) on_own = place == 1 ? on_own - on_arms[arm][axis] : place == arm + 1 ? on_arms[arm][axis] : on_own;
        sum.force.along[axis] = fma(factor, on_own, sum.force.along[axis]);
      }
      if (!MEASURES || place != ARMS / 2) continue;
      const real share = ARMS % 2 ? 0.5 : 1;
      sum.energy[PAIR_ENERGY + 1 + F::INDEX] += share * whole;
#pragma unroll
      for (int arm = 0; arm < ARMS; arm++) sum.add_virial(share * factor, arms[arm], on_arms[arm]);
    }
  });
}

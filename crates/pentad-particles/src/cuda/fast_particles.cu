// Keeps a list in use beyond half the skin. A pair can be missing only if one of its particles has come further than that,
// and in a large system the first few do so long before any pair is. `advance` notes these fast particles in `slots`, and
// after each step this kernel looks for a pair of theirs that is within the cutoff and may not be in the list.
//
// It is enough to find a pair from the particle with the longer path. The other's reference position then lies within the
// cutoff plus that path of where it is now, and beyond the list cutoff of where it was. That leaves a cap ahead of it.

constexpr unsigned PENCIL_TEAM = 4, PENCILS_AROUND = DIMENSIONS == 2 ? 3 : 9;

// The share of the list cutoff by which the search is widened, against the roundings of the cap.
constexpr float CAP_SLACK = 1e-3f;

__device__ __forceinline__ Site reference_site(const Label& label) {
  Site site{};
  FOR_AXES site.at[axis] = label.reference_position[axis];
  return site;
}

extern "C" __global__ void __launch_bounds__(BLOCK) check_fast_particles(const World w, int k) {
  wait_for_previous_kernel();
  Progress& progress = w.control->progress;
  const unsigned fast = progress.fast[k & 1];
  // Other threads may lower `last` to k meanwhile, which settles the matter.
  if (!takes_step(w, k) || progress.last == k) return;
  if (thread_number() == 0) progress.fast[~k & 1] = 0;
  const View view = at_step(w, k + 1);
  Vector metric{};
  FOR_AXES metric.along[axis] = unit_of(w, axis);
  // The grid's cutoff has a margin, so roundings can only end a list early.
  const real cutoff = w.grid.list_cutoff - 2.0 * w.half_skin, listed = w.grid.list_cutoff * (1 - MARGIN);
  for (unsigned team = thread_number() / PENCIL_TEAM; team < fast * PENCILS_AROUND; team += gridDim.x * (BLOCK / PENCIL_TEAM)) {
    const unsigned i = w.slots[team / PENCILS_AROUND];
    const int pencil = team % PENCILS_AROUND;
    const Site own = fetch(view.sites + i);
    const Label label = view.labels[i];
    // No path is longer than the skin, so the reach is within the list cutoff. The cap's base lies `share` times the move
    // ahead, and the sphere around that circle holds the cap.
    const Vector moved = separation(w, own, reference_site(label), metric);
    const float reach = fminf(cutoff + view.motions[i].path_length + CAP_SLACK * listed, w.grid.list_cutoff);
    const float squared = square(moved), excess = float(listed * listed) - reach * reach - squared;
    const float share = excess > 0 ? excess / (2 * squared) : 0, radius_squared = reach * reach - share * fmaxf(excess, 0.f) / 2;
    if (!(radius_squared > 0)) continue;
    Label ahead{};
    FOR_AXES {
      exact& x = ahead.reference_position[axis];
      x = exact_of(own, label, axis) + exact_at(w, share * moved.along[axis], axis);
      wrap(w, x, axis);
      if (!is_periodic(axis)) x = min(max(x, exact(0)), exact_at(w, w.lengths[axis], axis));
    }
    const int dy = pencil % 3 - 1, dz = DIMENSIONS == 2 ? 0 : pencil / 3 - 1;
    search_pencil<false>(w, centre_of(w, ahead), dy, dz, formula::approximate_sqrt(radius_squared), [&](const Span& span) {
#pragma unroll 4
      for (unsigned j = first_in_team(span.first, PENCIL_TEAM); j < span.end; j += PENCIL_TEAM) {
        const real now = square(separation(w, own, fetch(view.sites + j), metric));
        const real then = square(separation(w, reference_site(label), reference_site(view.labels[j]), metric));
        if (now < cutoff * cutoff && !(then < listed * listed)) progress.last = k;
      }
    });
  }
}

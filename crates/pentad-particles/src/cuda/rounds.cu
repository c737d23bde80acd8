// What one thread does between the kernels that work on particles: it keeps the control block.

__device__ __forceinline__ void set_factors(const World& w, const Control& control, const Variables& variables) {
  StepFactors factors;
#pragma unroll
  for (int axis = 0; axis < 3; axis++) {
    const double unit = SINGLE ? w.unit[axis] : 1;
    factors.metric[axis] = unit * variables.scale;
    factors.stride[axis] = variables.time_step / variables.scale / unit;
    factors.rescales[axis] = variables.rescale[axis];
    factors.shift[axis] = variables.shift[axis];
    factors.group_rescales[axis] = HAS_GROUP ? variables.group_rescale[axis] : 1;
    factors.group_shift[axis] = HAS_GROUP ? variables.group_shift[axis] : 0;
  }
  factors.pending_kick = control.pending_kick, factors.opening = variables.opening, factors.closing = control.closing;
  factors.rescale = variables.rescale[0], factors.damping = control.damping;
  factors.longest_move_squared = control.longest_move_squared;
  *w.factors = factors;
}

// Replaces the control block, in order with the other kernels and without a wait on the host.
extern "C" __global__ void __launch_bounds__(BLOCK) set_control(const World w, const __grid_constant__ Control control) {
  const uint4* from = reinterpret_cast<const uint4*>(&control);
  for (unsigned k = threadIdx.x; k < sizeof(Control) / sizeof(uint4); k += BLOCK) reinterpret_cast<uint4*>(w.control)[k] = from[k];
  if (threadIdx.x == BLOCK - 1) set_factors(w, control, control.variables);
}

// Makes the rounds that are still queued do nothing.
__device__ __forceinline__ void halt(Progress& p) { p.target = p.end = p.now, p.stops = p.stops_done; }

// Records the sums of the stop that has been reached, applies its methods, and heads for the next. A stop that probes
// takes two rounds, and the second measures the stretched box.
__device__ __forceinline__ void end_stop(const World& w, const Sums& sums) {
  Control& control = *w.control;
  Progress& p = control.progress;
  Record& record = reinterpret_cast<Record*>(w.control + 1)[p.stops_done];
  const Stop stop = control.stop;
  Variables variables = control.variables;
  const bool was_probing = SCALED && p.is_probing;
  if (was_probing) {
    control.variables.scale = variables.scale = record.scale;
  } else {
    record = {sums, variables.scale};
    p.pair_samples += bool(stop.tasks & PAIRS);
  }
  const Sums& unstretched = was_probing ? record.sums : sums;
  const bool has_fault = unstretched.at[FAULT] > 0;
  p.is_probing = SCALED && stop.tasks & PROBE && !was_probing && !has_fault;
  if (p.is_probing) {
    control.variables.scale = variables.scale *= 1 + PROBE_STRETCH;
    return set_factors(w, control, variables);
  }
  p.stops_done++;
  if (has_fault) return halt(p);
  if (stop.tasks & METHODS) {
    variables.thermal_factor = variables.group_factor = 1;
    if (apply_methods(w, stop, unstretched, sums, variables)) return halt(p);
    control.variables = variables, control.pending_kick = control.closing, p.first = p.now;
    set_factors(w, control, variables);
  }
  if (p.stops_done < p.stops) control.stop = w.stops[p.stops_done];
  p.target = p.stops_done < p.stops ? control.stop.step : p.end;
}

// Ends a round that had room for so many steps.
extern "C" __global__ void finish_round(const World w, int steps) {
  begin_step(w, 0);
  Progress& p = w.control->progress;
  int taken = p.overflow ? 0 : min(steps, p.target - p.now);
  const bool has_expired = p.last < taken;
  if (has_expired) taken = p.last + !p.fault;
  p.site_side ^= (p.stale ^ taken) & 1;
  p.side ^= p.stale;
  p.builds += p.stale && !p.overflow;
  p.now += taken;
  if (p.fault) halt(p);
  p.stale = has_expired && !p.fault;
  p.last = 0x7fffffff;
  p.fast[0] = p.fast[1] = 0;
}

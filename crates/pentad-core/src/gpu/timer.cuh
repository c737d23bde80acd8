// Ends the clock's activity and begins another, such as `activity::measuring`. One thread of a kernel calls it.
// `activity::stepping` stands for all that is not timed.
__device__ __forceinline__ void switch_activity(ActivityClock& clock, unsigned next) {
  if (clock.activity == next) return;
#ifdef PENTAD_EMULATOR
  const unsigned long long now = emulator::nanoseconds();
#else
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
#endif
  // Unlike `+=`, these need not wait for a load.
  atomicAdd(clock.nanoseconds + clock.activity, now);
  atomicAdd(clock.nanoseconds + next, -now);
  clock.activity = next;
}

//! The numbers that an engine steps with.

/// The integrator's parameters for the steps from now on. See [`motion`](crate::motion).
#[derive(Clone, Copy, Debug)]
pub struct StepParameters<'a> {
    /// The number of the first step, which gives the time.
    pub step: u64,
    /// The number that its noise is drawn for.
    pub counter: u64,
    /// The length in time of the closing kick that the stored velocities have not had yet.
    pub pending_kick: f64,
    /// The factor on each component of the velocities in the first step. They differ only with an external force.
    pub rescale: [f64; 3],
    /// What is then added with such a force, so that the mean flow keeps its speed.
    pub shift: [f64; 3],
    /// What the thermostat's group has in place of those two.
    pub group_rescale: [f64; 3],
    pub group_shift: [f64; 3],
    pub opening: f64,
    pub closing: f64,
    pub time_step: f64,
    /// The length of a unit of the coordinates.
    pub scale: f64,
    /// The factor by which Langevin friction scales a velocity in one step.
    pub damping: f64,
    /// The standard deviation of the Langevin noise for a unit mass, at each step. The last one holds for all later
    /// steps.
    pub noise: &'a [f64],
}

impl StepParameters<'_> {
    /// The most entries of [`noise`](Self::noise).
    pub const LONGEST_RAMP: usize = 4096;

    /// Returns the parameters that apply after so many steps.
    #[must_use]
    pub fn after(self, steps: u64) -> Self {
        if steps == 0 {
            return self;
        }
        let noise = &self.noise[(steps as usize).min(self.noise.len() - 1)..];
        let (step, counter) = (self.step + steps, self.counter + steps);
        let ([rescale, group_rescale], [shift, group_shift]) = ([[1.0; 3]; 2], [[0.0; 3]; 2]);
        Self {
            step,
            counter,
            pending_kick: self.closing,
            rescale,
            shift,
            group_rescale,
            group_shift,
            noise,
            ..self
        }
    }
}

//! The fluid, and where [the paths near walls](crate::wall_correction) need it, its mean flow: a copy that has no noise of its
//! own. Together they are one component, in which only a checkpoint shows the copy.

use pentad_core::Result;
use pentad_core::array::{ArrayInfo, Sink, Source};
use pentad_core::field::CellList;
use pentad_core::gpu::Buffer;
use pentad_core::report::{Report, Section};
use pentad_core::solver::{Contents, Given, Monitor, Reporter, Restart, Scoped, State, Stepper};
use pentad_fluid::coupled::CoupledFluid;
use serde_json::Value as Json;
use std::path::Path;

/// The name under which a checkpoint holds the mean flow.
const MEAN_FLOW: &str = "mean_flow";

pub struct Fluids {
    pub fluid: Box<dyn CoupledFluid>,
    pub mean_flow: Option<Box<dyn CoupledFluid>>,
}

impl Fluids {
    /// Does the same to both.
    pub fn each(&mut self, work: impl FnMut(&mut Box<dyn CoupledFluid>) -> Result<()>) -> Result<()> {
        std::iter::once(&mut self.fluid).chain(&mut self.mean_flow).try_for_each(work)
    }

    /// See [`CoupledFluid::prepare`].
    pub fn prepare(&mut self, flow: Option<&CellList>, reads_fluxes: bool) -> Result<()> {
        if self.mean_flow.is_some() {
            self.fluid.prepare(flow, false)?;
        }
        self.followed().prepare(flow, reads_fluxes)
    }

    /// The one whose fluxes the particles follow.
    pub fn followed(&mut self) -> &mut dyn CoupledFluid {
        &mut **self.mean_flow.as_mut().unwrap_or(&mut self.fluid)
    }
}

impl Stepper for Fluids {
    fn step(&self) -> u64 {
        self.fluid.step()
    }

    fn queue(&mut self, steps: u64, monitor: &mut Monitor) -> Result<()> {
        self.each(|fluid| fluid.queue(steps, monitor))
    }

    fn wait(&mut self) -> Result<()> {
        self.each(|fluid| fluid.wait())
    }
}

impl State for Fluids {
    fn contents(&self) -> Contents {
        let mut contents = self.fluid.contents();
        let arrays = self.mean_flow.iter().flat_map(|mean_flow| mean_flow.contents().checkpoint);
        contents
            .checkpoint
            .extend(arrays.map(|info| ArrayInfo { name: format!("{MEAN_FLOW}.{}", info.name), ..info }));
        contents
    }

    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        match name.split_once('.') {
            Some((MEAN_FLOW, name)) => self.followed().read(name, sink),
            _ => self.fluid.read(name, sink),
        }
    }

    fn read_on_gpu(&mut self, name: &str, target: &mut Buffer<u8>) -> Result<bool> {
        self.fluid.read_on_gpu(name, target)
    }

    fn write(&mut self, name: &str, values: Given<'_>) -> Result<()> {
        self.each(|fluid| fluid.write(name, values))
    }

    fn observers(&self) -> Json {
        let mut observers = self.fluid.observers();
        self.mean_flow.iter().for_each(|mean_flow| observers[MEAN_FLOW] = mean_flow.observers());
        observers
    }

    /// A new run starts both from the stored fluid, whose noise soon decays in the mean flow.
    fn restore(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        let (Restart::Resume { step, observers }, Some(mean_flow)) = (restart, &mut self.mean_flow) else {
            return self.each(|fluid| fluid.restore(arrays, restart));
        };
        self.fluid.restore(arrays, restart)?;
        mean_flow.restore(
            &mut Scoped(MEAN_FLOW, arrays),
            Restart::Resume { step, observers: &observers[MEAN_FLOW] },
        )
    }
}

impl Reporter for Fluids {
    fn columns(&self) -> Vec<String> {
        self.fluid.columns()
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        self.fluid.observe()
    }

    fn report(&mut self) -> Result<Report> {
        self.fluid.report()
    }

    fn sections(&mut self, report: &Report) -> Result<Vec<Section>> {
        self.fluid.sections(report)
    }

    fn exports(&self) -> Vec<String> {
        self.fluid.exports()
    }

    fn export(&mut self, folder: &Path) -> Result<()> {
        self.fluid.export(folder)
    }
}

//! The particles' part of the report.

use super::ParticleSolver;
use super::radial::Curves;
use pentad_core::Result;
use pentad_core::report::{Curve, Item, Picture, Plot, Section, Table};
use pentad_core::solver::Reporter;

/// The most pixels along the longer side of the picture.
const PIXELS: f64 = 256.0;

impl ParticleSolver {
    pub(super) fn illustrate(&mut self) -> Result<Vec<Section>> {
        let columns = self.columns();
        let series = |title: &str, y_label: &str, names: &[&str]| {
            let columns: Vec<_> =
                columns.iter().filter(|column| names.contains(&column.as_str())).cloned().collect();
            (!columns.is_empty()).then(|| Item::SeriesPlot {
                title: title.into(),
                y_label: y_label.into(),
                columns,
            })
        };
        let moves = self.case.dynamics.tolerance.is_none();
        let history = [
            series(
                "Energy",
                "energy",
                if moves { &["potential_energy", "total_energy"] } else { &["potential_energy"] },
            ),
            series("Temperature", "temperature", &["temperature"]).filter(|_| moves),
            series("Pressure", "pressure", &["pressure"]),
            series("Density", "density", &["density"]),
            series("Largest force", "force", &["largest_force"]),
            series("Mean squared displacement", "squared length", &["mean_squared_displacement"])
                .filter(|_| moves),
        ];
        let mut structure = Vec::from_iter(self.radial_plot());
        if self.failure.is_none() {
            structure.push(Item::Picture(self.picture()?));
        }
        let history = history.into_iter().flatten().collect();
        let sections =
            [("Averages", Vec::from_iter(self.table())), ("Structure", structure), ("History", history)];
        let filled = sections.into_iter().filter(|(_, items)| !items.is_empty());
        Ok(filled.map(|(title, items)| Section { title: title.into(), items }).collect())
    }

    fn table(&self) -> Option<Item> {
        let (names, average) = self.average()?;
        let rows = names
            .iter()
            .zip(&average.means)
            .map(|(name, mean)| vec![name.replace('_', " "), mean.estimate.to_string()]);
        Some(Item::Table(Table {
            title: format!("{} samples after the burn-in", average.kept),
            header: ["observable", "mean ± standard error"].map(String::from).into(),
            rows: rows.collect(),
        }))
    }

    fn radial_plot(&self) -> Option<Item> {
        let Curves { distances, curves, .. } = self.curves().filter(|all| all.curves[0].1[0].is_finite())?;
        let curve = |(label, values): (String, Vec<f64>)| Curve {
            label,
            points: distances.iter().copied().zip(values).collect(),
        };
        let (title, curves) =
            ("Radial distribution function".into(), curves.into_iter().map(curve).collect());
        Some(Item::Plot(Plot { title, x_label: "r".into(), y_label: "g(r)".into(), curves }))
    }

    /// The density, averaged along the shortest side.
    fn picture(&mut self) -> Result<Picture> {
        let (lengths, space) = (self.lengths(), self.space);
        let shorter = |best: usize, axis: usize| {
            if space.dimensions == 3 && lengths[axis] < lengths[best] { axis } else { best }
        };
        let along = [1, 0].into_iter().fold(2, shorter);
        let shown = [usize::from(along == 0), if along == 2 { 1 } else { 2 }];
        let extent = shown.map(|axis| lengths[axis]);
        // Some 64 particles in a pixel keep the noise of counting below the contrast between phases.
        let pixel = 8.0 * (extent[0] * extent[1] / f64::from(self.case.start.count)).sqrt();
        let longer = extent[0].max(extent[1]);
        let pixel = pixel.clamp(longer / PIXELS, longer / 8.0);
        let pixels = extent.map(|side| (side / pixel).round().max(1.0) as usize);
        let (mut counts, store) = (vec![0.0; pixels[0] * pixels[1]], &*self.engine.store()?);
        for index in store.own() {
            let [column, row] = [0, 1].map(|side| {
                let (axis, mut coordinate) = (shown[side], store.position[index][shown[side]]);
                space.wrap(axis, &mut coordinate);
                ((coordinate / space.lengths[axis] * pixels[side] as f64) as usize).min(pixels[side] - 1)
            });
            counts[row * pixels[0] + column] += 1.0;
        }
        self.exchange.ranks.sum(&mut counts)?;
        let (names, per_volume) = (["x", "y", "z"], counts.len() as f64 / self.volume());
        let depth =
            if space.dimensions == 2 { String::new() } else { format!(", averaged along {}", names[along]) };
        Ok(Picture {
            title: format!("Density at the end{depth}"),
            pixels,
            values: counts.into_iter().map(|count| (count * per_volume) as f32).collect(),
            axes: shown.map(|axis| names[axis].into()),
            extent,
            corner: [0.0; 2],
            signed: false,
        })
    }
}

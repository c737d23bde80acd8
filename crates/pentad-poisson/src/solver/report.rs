//! The Poisson solver's part of the report: slices through the middle of the grid.

use super::survey::{Summary, Survey};
use crate::settings::Kernel;
use crate::solution::Observable;
use pentad_core::Result;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::{Curve, Item, Picture, Plot, Section, significant};

/// A picture on the plane of two axes, or in 1D a curve.
fn figure(survey: &Survey<'_>, name: &str, axes: [usize; 2], observable: Observable) -> Result<Item> {
    let (problem, (values, pixels)) = (survey.problem, survey.slice(axes, observable)?);
    let extent = axes.map(|axis| {
        problem.axes[axis].intervals(problem.centering).max(1) as f64 * problem.axes[axis].spacing
    });
    if problem.dimensions == 1 {
        let position =
            |pixel: usize| problem.coordinate(0, (2 * pixel + 1) * problem.axes[0].points / (2 * pixels[0]));
        let curve = Curve { label: name.to_lowercase(), points: (0..).map(position).zip(values).collect() };
        return Ok(Item::Plot(Plot {
            title: name.into(),
            x_label: "x".into(),
            y_label: curve.label.clone(),
            curves: vec![curve],
        }));
    }
    let across = 3 - axes[0] - axes[1];
    let place = significant(problem.coordinate(across, problem.axes[across].points / 2), 4);
    Ok(Item::Picture(Picture {
        title: if problem.dimensions == 3 {
            format!("{name} at {} = {place}", AXIS_NAMES[across])
        } else {
            name.into()
        },
        pixels,
        signed: values.iter().any(|&value| value < 0.0) && values.iter().any(|&value| value > 0.0),
        values: values.into_iter().map(|value| value as f32).collect(),
        axes: axes.map(|axis| AXIS_NAMES[axis].into()),
        extent,
        corner: axes.map(|axis| problem.origin[axis]),
    }))
}

/// The potential, the source and the field, and the residual.
pub fn sections(survey: &Survey<'_>, summary: &Summary) -> Result<Vec<Section>> {
    let problem = survey.problem;
    let planes = &[[0, 1], [0, 2], [1, 2]][..if problem.dimensions == 3 { 3 } else { 1 }];
    let potential = planes.iter().map(|&axes| figure(survey, "Potential", axes, Observable::Potential));
    let meaning = match problem.kernel {
        Kernel::Fd2 => "The solver inverts this very operator, so what is left is rounding.",
        Kernel::Spectral => {
            "The spectral kernel inverts the exact Laplacian instead, so this shows how coarse the grid is, and is no error of the solve."
        }
    };
    let text = format!(
        "The second differences of the potential, less the source, have {} of the source's norm. {meaning}",
        significant(summary.residual, 2)
    );
    let causes = vec![
        figure(survey, "Charge density", planes[0], Observable::Source)?,
        figure(survey, "Field strength", planes[0], Observable::FieldStrength)?,
    ];
    Ok(vec![
        Section { title: "Potential".into(), items: potential.collect::<Result<_>>()? },
        Section { title: "Source and field".into(), items: causes },
        Section {
            title: "Residual".into(),
            items: vec![Item::Text(text), figure(survey, "Residual", planes[0], Observable::Residual)?],
        },
    ])
}

//! Planes of values in false colour.

use super::axis::{Axis, Range};
use super::chart::{self, Chart};
use super::film::Film;
use super::html::{self, number};
use base64::Engine;
use pentad_core::report::Picture;
use pentad_core::{Error, Result};

/// The palette index of a place without a value. The indices below it are the colour map.
const SOLID: u8 = 255;
/// A grey that neither colour map contains.
const SOLID_COLOUR: [u8; 3] = [0x8e; 3];
/// The share of the values at each end that may fall outside the colour range.
const OUTLIERS: f64 = 0.005;
/// A picture that is more slender than this is stretched, or it would be a hairline.
const MOST_SLENDER: f64 = 16.0;
/// How many more labels fit one above another than side by side.
const LABELS_STACKED: f64 = 1.6;
/// A picture with at most this many pixels a side is enlarged, and shows its cells as squares.
const MOST_CRISP: usize = 300;
/// The frames of a film in a second.
const FRAME_RATE: u16 = 15;

/// A figure of the picture with its axes and its colour bar.
pub fn figure(picture: &Picture) -> Result<String> {
    figure_of_frames(picture, 1, "")
}

/// The same for a film, which repeats. All its frames share the colour bar.
pub fn film(Film { picture, times }: &Film) -> Result<String> {
    let remark = match times[..] {
        [first, .., last] => {
            format!("{} frames from t = {} to {}. ", times.len(), number(first), number(last))
        }
        _ => String::new(),
    };
    figure_of_frames(picture, times.len(), &remark)
}

fn figure_of_frames(picture: &Picture, frames: usize, first_remark: &str) -> Result<String> {
    let Picture { title, pixels: [columns, rows], values, axes, corner: [left, bottom], signed, .. } =
        picture;
    if columns.checked_mul(*rows).and_then(|pixels| pixels.checked_mul(frames)) != Some(values.len()) {
        let count = values.len();
        return Err(Error::failure(format!(
            "the picture \"{title}\" has {count} values for {columns} × {rows} pixels"
        )));
    }
    let Some(full) = Range::of(values.iter().copied().map(f64::from)) else {
        return Ok(html::figure(title, "This plane holds no values.", true, ""));
    };
    let range = colour_range(values, full, *signed);
    let scale = Axis::new(title, range, 5);
    let palette = palette(*signed);
    let index = |&value: &f32| match scale.position(f64::from(value)) {
        position if position.is_nan() => SOLID,
        position => (position.clamp(0.0, 1.0) * f64::from(SOLID - 1)).round() as u8,
    };
    let rows_down = values.chunks(columns * rows).flat_map(|frame| frame.rchunks(*columns));
    let top_down: Vec<u8> = rows_down.flatten().map(index).collect();

    let [width, height] = extent(picture);
    let aspect = (width / height).clamp(1.0 / MOST_SLENDER, MOST_SLENDER);
    let x = Axis::new(&axes[0], Range { low: *left, high: left + width }, ticks_on_side(aspect));
    let y = Axis::new(
        &axes[1],
        Range { low: *bottom, high: bottom + height },
        ticks_on_side(LABELS_STACKED / aspect),
    );
    let class = if *columns.max(rows) <= MOST_CRISP { "picture crisp" } else { "picture" };
    let chart = Chart { class, description: title, x: &x, y: Some(&y), grid: false };
    let beyond = [full.low < range.low, full.high > range.high];
    let content = format!(
        "<div style=\"margin-left:{}px;--aspect:{aspect:.5}\">\n{}{}</div>\n",
        chart::margin(&y),
        chart.around(&image(&top_down, [*columns, *rows], &palette)?),
        colour_bar(&scale, &palette, beyond)?,
    );

    let mut remark = if full.width() == 0.0 {
        format!("The value is {} everywhere.", number(full.low))
    } else {
        let saturated = if beyond.contains(&true) { ", beyond the colour bar" } else { "" };
        format!("Values range from {} to {}{saturated}.", number(full.low), number(full.high))
    };
    if top_down.contains(&SOLID) {
        remark += " Grey marks solids.";
    }
    if aspect != width / height {
        remark += " The short side is stretched.";
    }
    Ok(html::figure(title, &format!("{first_remark}{remark}"), aspect > 1.8, &content))
}

/// The lengths of the sides, or the numbers of pixels where those are no lengths.
fn extent(picture: &Picture) -> [f64; 2] {
    let usable = picture.extent.iter().all(|length| (1e-150..1e150).contains(length));
    if usable { picture.extent } else { picture.pixels.map(|count| count as f64) }
}

/// How many ticks fit a side that is `ratio` times as long as the other.
fn ticks_on_side(ratio: f64) -> usize {
    match ratio {
        ..0.2 => 2,
        ..0.4 => 3,
        ..0.7 => 4,
        _ => 7,
    }
}

/// The values that the colour map spans. A few extreme ones, such as the vorticity at a corner,
/// are left out where they would take most of it.
fn colour_range(values: &[f32], full: Range, signed: bool) -> Range {
    let mut finite: Vec<f32> = values.iter().copied().filter(|value| value.is_finite()).collect();
    let outliers = (OUTLIERS * finite.len() as f64) as usize;
    let ranks = [outliers, finite.len() - 1 - outliers];
    let [low, high] = ranks.map(|rank| f64::from(*finite.select_nth_unstable_by(rank, f32::total_cmp).1));
    let [bulk, full] = [Range { low, high }, full]
        .map(|range| if signed { Range { low: -range.magnitude(), high: range.magnitude() } } else { range });
    if bulk.width() == 0.0 {
        full
    } else {
        // An end that lies close to the bulk is worth showing.
        let near = bulk.widened(0.15 * bulk.width());
        Range {
            low: if full.low >= near.low { full.low } else { bulk.low },
            high: if full.high <= near.high { full.high } else { bulk.high },
        }
    }
}

/// Viridis, or blue through white at zero to red, followed by the colour of solids.
fn palette(signed: bool) -> Vec<[u8; 3]> {
    let colour = |index: u8| {
        let position = f64::from(index) / f64::from(SOLID - 1);
        if signed {
            colorous::RED_BLUE.eval_continuous(1.0 - position)
        } else {
            colorous::VIRIDIS.eval_continuous(position)
        }
    };
    (0..SOLID).map(|index| colour(index).into_array()).chain([SOLID_COLOUR]).collect()
}

/// The colour map along `scale`, with a point at each end that has values `beyond` it.
fn colour_bar(scale: &Axis, palette: &[[u8; 3]], beyond: [bool; 2]) -> Result<String> {
    let ramp: Vec<u8> = (0..SOLID).collect();
    let mut data = image(&ramp, [ramp.len(), 1], palette)?;
    let ends = [("0", -8, 0), ("100%", 8, SOLID - 1)];
    for ((x, tip, index), _) in ends.into_iter().zip(beyond).filter(|(_, beyond)| *beyond) {
        let [red, green, blue] = palette[usize::from(index)];
        data +=
            &format!(r#"<svg x="{x}"><path d="M0 0L{tip} 5L0 10z" fill="rgb({red},{green},{blue})"/></svg>"#);
    }
    Ok(Chart { class: "bar", description: "Colour bar", x: scale, y: None, grid: false }.around(&data))
}

/// An SVG element that fills its chart with rows of palette indices, or with several frames of them in turn.
fn image(indices: &[u8], pixels: [usize; 2], palette: &[[u8; 3]]) -> Result<String> {
    let png = encode(indices, pixels, palette)
        .map_err(|cause| Error::failure(format!("cannot encode a picture of the report: {cause}")))?;
    Ok(format!(
        r#"<image width="100%" height="100%" preserveAspectRatio="none" href="data:image/png;base64,{}"/>"#,
        base64::engine::general_purpose::STANDARD.encode(png),
    ))
}

fn encode(
    indices: &[u8],
    [columns, rows]: [usize; 2],
    palette: &[[u8; 3]],
) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, columns as u32, rows as u32);
    let mut frames = indices.chunks(columns * rows);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.as_flattened());
    if frames.len() > 1 {
        encoder.set_animated(frames.len() as u32, 0)?;
        encoder.set_frame_delay(1, FRAME_RATE)?;
    }
    let mut writer = encoder.write_header()?;
    frames.try_for_each(|frame| writer.write_image_data(frame))?;
    writer.finish()?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(pixels: [usize; 2], values: &[f32], signed: bool) -> Picture {
        let (axes, extent) = (["x".into(), "y".into()], pixels.map(|count| count as f64));
        Picture {
            title: "pressure".into(),
            pixels,
            values: values.to_vec(),
            axes,
            extent,
            corner: [0.0; 2],
            signed,
        }
    }

    /// The palette indices of the figure's first image, as a browser would decode them.
    fn decoded(figure: &str) -> Vec<u8> {
        let text = figure.split("base64,").nth(1).unwrap().split('"').next().unwrap();
        let png = base64::engine::general_purpose::STANDARD.decode(text).unwrap();
        let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
        let mut indices = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut indices).unwrap();
        indices
    }

    fn range_of(values: &[f32], signed: bool) -> Range {
        colour_range(values, Range::of(values.iter().copied().map(f64::from)).unwrap(), signed)
    }

    #[test]
    fn the_first_row_is_at_the_bottom_and_zero_is_neutral() {
        let markup = figure(&picture([2, 2], &[0.0, 2.0, f32::NAN, -2.0], true)).unwrap();
        assert_eq!(decoded(&markup), [SOLID, 0, 127, 254]);
        let [cold, neutral, hot] = [0, 127, 254].map(|index| palette(true)[index]);
        assert!(cold[2] > cold[0] && hot[0] > hot[2] && neutral.iter().all(|&level| level > 230));
    }

    #[test]
    fn outliers_do_not_take_the_colour_range() {
        let mut values: Vec<f32> = (0..1000u16).map(f32::from).collect();
        assert_eq!(range_of(&values, false), Range { low: 0.0, high: 999.0 });
        values[999] = 1e6;
        assert_eq!(range_of(&values, false), Range { low: 0.0, high: 994.0 });
        assert_eq!(range_of(&values, true), Range { low: -994.0, high: 994.0 });
        assert!(figure(&picture([40, 25], &values, false)).unwrap().contains("beyond the colour bar"));
    }

    #[test]
    fn a_lone_peak_on_a_constant_stays_visible() {
        let mut values = [0.0; 1000];
        values[7] = 3.0;
        assert_eq!(range_of(&values, false), Range { low: 0.0, high: 3.0 });
    }

    #[test]
    fn degenerate_pictures_are_explained() {
        let markup = |pixels, values: &[f32]| figure(&picture(pixels, values, false)).unwrap();
        assert!(markup([2, 1], &[f32::NAN; 2]).contains("holds no values"));
        assert!(markup([0, 5], &[]).contains("holds no values"));
        assert!(markup([1, 1], &[4.0]).contains("The value is 4 everywhere."));
        assert!(markup([1, 99], &[0.0; 99]).contains("stretched"));
        assert_eq!(decoded(&markup([3, 1], &[f32::MIN, f32::INFINITY, f32::MAX])), [0, 254, 254]);
        assert!(figure(&picture([2, 2], &[1.0], false)).unwrap_err().message().contains("2 × 2"));
    }
}

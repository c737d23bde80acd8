//! Converts a gauge field, a piece at a time.

use super::Arguments;
use pentad_core::Result;
use pentad_core::solver::Precision;
use pentad_io::console::note;
use pentad_io::gauge::{Format, GaugeFile, Layout, PIECE, SITE, Writer};

fn layout(arguments: &Arguments, format: Format, input: Layout) -> Layout {
    let precision = arguments.precision.unwrap_or(match format {
        Format::Milc => Precision::F32,
        Format::Npy => Precision::F64,
        Format::Nersc | Format::Ildg => input.precision,
    });
    let usual = Layout::new(format, precision);
    let big_endian = arguments.byte_order.as_ref().map_or(usual.big_endian, |order| order == "big");
    Layout { rows: arguments.rows.unwrap_or(usual.rows), big_endian, ..usual }
}

pub fn convert(arguments: &Arguments, format: Format) -> Result<()> {
    let input = GaugeFile::open_array(&arguments.input, arguments.array.as_deref())?;
    let layout = layout(arguments, format, input.layout());
    let mut writer = Writer::create(&arguments.output, input.extents(), layout)?;
    input.warnings().iter().for_each(|warning| note(format_args!("warning: {warning}")));
    // Checked first, because the copy's new checksum would vouch for damaged links.
    input.require_unitary(&input.verify()?)?;

    let (mut links, mut is_rounded) = (Vec::new(), false);
    let narrows = layout.precision == Precision::F32 && input.layout().precision != Precision::F32;
    for first in (0..input.sites()).step_by(PIECE) {
        links.resize(PIECE.min(input.sites() - first) * SITE, 0.0);
        input.read(first, &mut links)?;
        is_rounded |= narrows && links.iter().any(|&part| f64::from(part as f32) != part);
        writer.write(first, &links)?;
    }
    writer.finish()?;

    let [x, y, z, t] = input.extents();
    note(format_args!("{x} × {y} × {z} × {t} sites, from {} to {layout}", input.layout()));
    if is_rounded {
        note("warning: the links are rounded to single precision");
    }
    if format == Format::Milc && layout.precision != Precision::F32 {
        note("warning: MILC itself reads its format only in single precision; ILDG takes double");
    }
    Ok(())
}

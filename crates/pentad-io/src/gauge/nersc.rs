//! The NERSC archive's format: lines of `KEY = value`, and then the links.

use super::checksum::{Checksum, hexadecimal};
use super::{Format, Header, Layout, Stored};
use crate::text::number;
use pentad_core::Result;
use pentad_core::solver::Precision;

pub const BEGIN: &str = "BEGIN_HEADER";
const END: &str = "END_HEADER";
const LONGEST_HEADER: usize = 1 << 16;

/// The lines of a header.
struct Keys<'a> {
    stored: &'a Stored,
    text: String,
}

impl Keys<'_> {
    /// The value of a key, if it has one.
    fn get<T>(&self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let mut pairs = self.text.lines().filter_map(|line| line.split_once('='));
        let value =
            pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim());
        let unfit = |value| {
            self.stored.error(format_args!("its header has {key} = {value:.40}, which cannot be read"))
        };
        value
            .filter(|value| !value.is_empty())
            .map(|value| parse(value).ok_or_else(|| unfit(value)))
            .transpose()
    }

    fn required<T>(&self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        self.get(key, parse)?.ok_or_else(|| self.stored.error(format_args!("its header lacks {key}")))
    }
}

/// The precision, and whether the numbers are big-endian if the name tells.
fn number_type(name: &str) -> Option<(Precision, Option<bool>)> {
    let name = name.to_uppercase();
    let single = name.strip_prefix("IEEE32").map(|order| (Precision::F32, order));
    match single.or(name.strip_prefix("IEEE64").map(|order| (Precision::F64, order)))? {
        (precision, "") => Some((precision, None)),
        (precision, "BIG") => Some((precision, Some(true))),
        (precision, "LITTLE" | "SMALL") => Some((precision, Some(false))),
        _ => None,
    }
}

pub(super) fn read(stored: &Stored) -> Result<Header> {
    let bytes = stored.bytes(0, LONGEST_HEADER)?;
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end, line))
    });
    let Some((start, _)) = lines.find(|(_, line)| line.trim_ascii() == END.as_bytes()) else {
        return Err(stored.error(format_args!("it is truncated in its header, which has no {END}")));
    };
    let keys = Keys { stored, text: String::from_utf8_lossy(&bytes[..start]).into() };
    let mut extents = [0; 4];
    for (axis, extent) in (1..).zip(&mut extents) {
        *extent = keys.required(&format!("DIMENSION_{axis}"), |value| value.parse().ok())?;
    }
    let rows = keys.required("DATATYPE", |value| match &*value.to_uppercase() {
        "4D_SU3_GAUGE" => Some(2),
        "4D_SU3_GAUGE_3X3" => Some(3),
        _ => None,
    })?;
    let (precision, order) = keys.get("FLOATING_POINT", number_type)?.unwrap_or((Precision::F32, None));
    let layout = Layout { format: Format::Nersc, precision, rows, big_endian: order.unwrap_or(true) };
    let mut header = Header {
        plaquette: keys.get("PLAQUETTE", number)?,
        link_trace: keys.get("LINK_TRACE", number)?,
        ..Header::new(extents, layout, start as u64, keys.get("CHECKSUM", hexadecimal)?.map(Checksum::Sum))
    };
    stored.require_links(&header, stored.length - header.start)?;
    // A bare IEEE32 is big-endian in the archive, and little-endian in Grid.
    if order.is_none() {
        stored.find_byte_order(&mut header)?;
    }
    Ok(header)
}

/// Its length does not depend on the checksum, nor on a plaquette and a link trace below 10 in size.
pub(super) fn header(
    extents: [usize; 4],
    layout: &Layout,
    checksum: Checksum,
    [plaquette, trace]: [f64; 2],
) -> Vec<u8> {
    let mut lines = vec![
        BEGIN.into(),
        "HDR_VERSION = 1.0".into(),
        format!("DATATYPE = 4D_SU3_GAUGE{}", if layout.rows == 3 { "_3x3" } else { "" }),
        "STORAGE_FORMAT = 1.0".into(),
    ];
    lines.extend((1..).zip(extents).map(|(axis, extent)| format!("DIMENSION_{axis} = {extent}")));
    lines.extend((1..=4).map(|axis| format!("BOUNDARY_{axis} = PERIODIC")));
    // A minus sign takes the place of the last digit.
    let fixed = |value: f64| format!("{value:.0$}", if value.is_sign_negative() { 14 } else { 15 });
    lines.extend([
        format!("CHECKSUM = {checksum}"),
        format!("LINK_TRACE = {}", fixed(trace)),
        format!("PLAQUETTE = {}", fixed(plaquette)),
        "ENSEMBLE_ID = unknown".into(),
        "SEQUENCE_NUMBER = 0".into(),
        "CREATOR = Pentad".into(),
        format!(
            "FLOATING_POINT = IEEE{}{}",
            8 * layout.number_bytes(),
            if layout.big_endian { "BIG" } else { "LITTLE" }
        ),
        format!("{END}\n"),
    ]);
    lines.join("\n").into()
}

//! STL files, binary and ASCII. Their normals are often wrong, and are not read.

use super::Triangle;
use crate::text::Text;
use pentad_core::{Error, Result};

/// The bytes of a binary file's header with its count, and of a triangle: a normal, three corners and a colour.
const HEADER: usize = 84;
const RECORD: usize = 50;

const EXPORT_AGAIN: &str = "the file is cut short or damaged: export it again";

fn promised(bytes: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(HEADER - 4..)?.first_chunk()?) as usize)
}

/// Many binary files start with `solid`, as ASCII ones do. But a count below 2²⁴ has a zero byte, which UTF-8 text has not.
pub fn is_binary(bytes: &[u8]) -> bool {
    let is_text = encoding_rs::Encoding::for_bom(bytes).is_some();
    promised(bytes).is_some_and(|count| bytes.len() == HEADER + RECORD * count || !is_text && count < 1 << 24)
}

pub fn binary(bytes: &[u8]) -> Result<Vec<Triangle>> {
    let (count, (records, rest)) = (promised(bytes).unwrap_or(0), bytes[HEADER..].as_chunks::<RECORD>());
    // A program that streams its triangles may leave the count at 0.
    if records.len() != count && (count > 0 || !rest.is_empty()) {
        let message =
            format!("as a binary STL file it promises {count} triangles, but holds {}", records.len());
        return Err(Error::input(message).with_remedy(EXPORT_AGAIN));
    }
    let triangle = |record: &[u8; RECORD]| {
        let (numbers, _) = record.as_chunks::<4>();
        [1, 2, 3].map(|corner| [0, 1, 2].map(|axis| f32::from_le_bytes(numbers[3 * corner + axis]).into()))
    };
    Ok(records.iter().map(triangle).collect())
}

pub fn is_ascii(text: &Text) -> bool {
    text.lines()
        .next()
        .and_then(|line| line.text.get(..5))
        .is_some_and(|word| word.eq_ignore_ascii_case("solid"))
}

/// The triangles of all the solids in a file.
pub fn ascii(text: &Text) -> Result<Vec<Triangle>> {
    let (mut triangles, mut corners, mut has_ended) = (Vec::new(), Vec::new(), false);
    for line in text.lines() {
        let mut words = line.words();
        let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
        has_ended = keyword == "endsolid"
            || keyword == "end" && words.next().is_some_and(|word| word.eq_ignore_ascii_case("solid"));
        match keyword.as_str() {
            "vertex" => {
                let numbers =
                    words.map(|word| line.real(word, "a coordinate")).collect::<Result<Vec<_>>>()?;
                let wrong = |_| line.error("a vertex needs three numbers").with_remedy(EXPORT_AGAIN);
                corners.push(<[f64; 3]>::try_from(numbers).map_err(wrong)?);
            }
            "endloop" => {
                let wrong = |_| {
                    line.error(format!("a facet has {} vertices, not 3", corners.len()))
                        .with_remedy("export the mesh as triangles")
                };
                triangles.push(Triangle::try_from(&corners[..]).map_err(wrong)?);
                corners.clear();
            }
            _ if !corners.is_empty() => {
                return Err(line.error("a facet lacks its `endloop`").with_remedy(EXPORT_AGAIN));
            }
            "facet" | "outer" | "endfacet" | "endsolid" | "end" | "color" => {}
            other if other.starts_with("solid") => {}
            other => {
                return Err(line
                    .error(format!("`{other}` is no word of an STL file"))
                    .with_remedy(EXPORT_AGAIN));
            }
        }
    }
    if has_ended {
        Ok(triangles)
    } else {
        Err(text.error("it ends before its `endsolid`").with_remedy(EXPORT_AGAIN))
    }
}

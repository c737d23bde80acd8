//! Surfaces of triangles, from STL, OBJ and NumPy's files.

mod obj;
mod stl;

use crate::array::Array;
use crate::input;
use crate::text::Text;
use pentad_core::{Error, Result};
use std::path::Path;

/// Three corners, which run anticlockwise as seen from outside.
pub type Triangle = [[f64; 3]; 3];

/// Reads a mesh, packed by gzip or not, whatever the file's name. The array has the shape `(triangles, 3, 3)`.
pub fn open(path: &Path) -> Result<Array> {
    let contents = input::named(path)?;
    let bytes = (*contents).as_ref();
    let triangles = if Array::is_numpy(bytes) {
        return Array::open(path);
    } else if stl::is_binary(bytes) {
        stl::binary(bytes).map_err(|error| input::unreadable(path, &error))?
    } else {
        let text = Text::open(path)?;
        if stl::is_ascii(&text) { stl::ascii(&text)? } else { obj::triangles(&text)? }
    };
    if triangles.is_empty() {
        return Err(Error::input(format!("{} has no triangles", path.display()))
            .with_remedy("export the part's surface as STL or OBJ; STEP and IGES files cannot be read"));
    }
    Array::new([triangles.len(), 3, 3], triangles.into_flattened().into_flattened())
}

/// The triangles of an array such as [`open`] gives.
pub fn triangles(array: &Array) -> Result<Vec<Triangle>> {
    let &[count @ (1..), 3, 3] = array.shape() else {
        return Err(Error::input(format!(
            "has the shape {:?}, but a mesh needs (triangles, 3, 3)",
            array.shape()
        ))
        .with_remedy("give x, y and z of each corner of each triangle, as vertices[faces] does in NumPy"));
    };
    let mut triangles = vec![[[0.0; 3]; 3]; count];
    array.read(0, triangles.as_flattened_mut().as_flattened_mut());
    match triangles.iter().position(|corners| !corners.as_flattened().iter().all(|x| x.is_finite())) {
        Some(index) => {
            Err(Error::input(format!("triangle {} has a corner that is not a finite number", index + 1))
                .with_remedy("repair the mesh, or export it again"))
        }
        None => Ok(triangles),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SQUARE: [Triangle; 2] = [
        [[0.0, 0.0, 0.5], [2.0, 0.0, 0.5], [2.0, -1.0, 0.5]],
        [[0.0, 0.0, 0.5], [2.0, -1.0, 0.5], [0.0, -1.0, 0.5]],
    ];

    fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Triangle>> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("part"), bytes).unwrap();
        triangles(&open(&folder.path().join("part"))?)
    }

    fn ascii(triangles: &[Triangle]) -> String {
        let facet = |corners: &Triangle| {
            let vertices = corners.map(|[x, y, z]| format!("  vertex {x:e} {y:e} {z:e}\n")).concat();
            format!("facet normal nan 0 0\n outer loop\n{vertices} endloop\nendfacet\n")
        };
        format!("solid part #1\n{}endsolid part #1\n", triangles.iter().map(facet).collect::<String>())
    }

    fn binary(header: &str, count: u32) -> Vec<u8> {
        let mut bytes = [format!("{header:80}").as_bytes(), &count.to_le_bytes()].concat();
        for corners in SQUARE {
            bytes.extend(
                [0.0; 3].iter().chain(corners.as_flattened()).flat_map(|&x| (x as f32).to_le_bytes()),
            );
            bytes.extend([0x1f, 0x7c]);
        }
        bytes
    }

    fn assert_refused(bytes: impl AsRef<[u8]>, cause: &str) {
        let error = read(bytes).unwrap_err();
        assert!(error.message().contains(cause) && error.remedy().is_some(), "{error}");
    }

    #[test]
    fn every_form_of_a_mesh_gives_the_same_triangles() {
        let text = ascii(&SQUARE);
        let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let forms: [Vec<u8>; _] = [
            text.clone().into(),
            text.to_uppercase().replace('\n', "\r\n").into(),
            format!("\u{feff}\n{}{}", ascii(&SQUARE[..1]), ascii(&SQUARE[1..])).into(),
            utf16,
            binary("solid part", 2),
            [binary("", 2), b"\r\n".into()].concat(),
            binary("streamed", 0),
            "mtllib gone.mtl\nv 0 0 .5\nv 2 0 .5\nv 2 -1 .5\nvn 0 0 1\nf 1//1 2//1 3//1\ng b\nv 0 -1 .5\nl 1 2\nf 1 -2 -1\n".into(),
        ];
        forms.iter().for_each(|form| assert_eq!(read(form).unwrap(), SQUARE));
    }

    #[test]
    fn a_concave_polygon_is_covered_once() {
        let outline = "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nf 1 2 3 4 5 6\n";
        let areas = read(outline)
            .unwrap()
            .into_iter()
            .map(|[a, b, c]| ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2.0);
        assert_eq!(areas.map(f64::abs).sum::<f64>(), 3.0);
    }

    #[test]
    fn a_file_that_is_cut_anywhere_is_refused() {
        let (text, bytes) = (ascii(&SQUARE), binary("solid part", 2));
        (0..text.rfind("endsolid").unwrap() + 7).for_each(|end| assert_refused(&text[..end], ""));
        (0..bytes.len()).for_each(|end| assert_refused(&bytes[..end], ""));
        assert_refused(&bytes[..134], "promises 2 triangles");
    }

    #[test]
    fn what_is_no_mesh_is_refused_with_its_cause() {
        assert_refused("solid empty\nendsolid empty\n", "has no triangles");
        assert_refused("ISO-10303-21;\nHEADER;\n", "has no triangles");
        assert_refused(ascii(&SQUARE).replacen("5e-1", "0,5", 1), "line 4");
        assert_refused(ascii(&SQUARE).replacen(" endloop", "vertex 0 0 0\nendloop", 1), "4 vertices");
        assert_refused("v 0 0 0\nv 1 0 0\nf 1 2 3\n", "OBJ");
        assert_refused("v 0 0 0\nv 1 0 0\nv 0 inf 0\nf 1 2 3\n", "not a finite number");
    }
}

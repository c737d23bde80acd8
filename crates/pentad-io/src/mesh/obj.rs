//! The faces of Wavefront OBJ files.

use super::Triangle;
use crate::text::Text;
use pentad_core::Result;
use pentad_core::shape::{cross, difference, dot};

/// Twice a triangle's area, along its normal.
fn normal([a, b, c]: Triangle) -> [f64; 3] {
    cross(difference(b, a), difference(c, a))
}

/// Cuts a polygon into triangles by ear clipping. A fan would reach outside a concave one.
fn triangulate(mut corners: Vec<[f64; 3]>, triangles: &mut Vec<Triangle>) {
    let fan = corners.windows(2).map(|edge| normal([corners[0], edge[0], edge[1]]));
    let up = fan.fold([0.0; 3], |sum, part| [0, 1, 2].map(|axis| sum[axis] + part[axis]));
    let turn = |triangle| dot(normal(triangle), up);
    while corners.len() >= 3 {
        let at = |first: usize| [0, 1, 2].map(|next| corners[(first + next) % corners.len()]);
        let is_ear = |&first: &usize| {
            let [a, b, c] = at(first);
            let is_within = |&point: &[f64; 3]| {
                ![a, b, c].contains(&point)
                    && [[a, b, point], [b, c, point], [c, a, point]].map(turn).iter().all(|&turn| turn >= 0.0)
            };
            turn([a, b, c]) > 0.0 && !corners.iter().any(is_within)
        };
        let first = (0..corners.len()).find(is_ear).unwrap_or(0);
        triangles.push(at(first));
        corners.remove((first + 1) % corners.len());
    }
}

/// The triangles of all the objects in a file. Points, lines and materials are left out.
pub fn triangles(text: &Text) -> Result<Vec<Triangle>> {
    let geometry = text.lines().filter(|line| matches!(line.words().next(), Some("v" | "vt" | "vn" | "f")));
    let geometry = geometry.fold(String::new(), |all, line| all + line.text + "\n");
    let options = tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..Default::default() };
    let (models, _) = tobj::load_obj_buf(&mut geometry.as_bytes(), &options, |_| Ok(Default::default()))
        .map_err(|cause| {
            text.error(format!("it is no valid OBJ file ({cause})")).with_remedy("export the mesh again")
        })?;
    let mut triangles = Vec::new();
    for tobj::Mesh { positions, indices, face_arities, .. } in models.into_iter().map(|model| model.mesh) {
        let (positions, _) = positions.as_chunks::<3>();
        let mut corners = indices.iter().map(|&index| positions[index as usize]);
        // The arities are left out if all are 3.
        for arity in face_arities.iter().copied().chain(std::iter::repeat_n(3, indices.len() / 3)) {
            triangulate(corners.by_ref().take(arity as usize).collect(), &mut triangles);
        }
    }
    Ok(triangles)
}

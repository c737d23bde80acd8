use super::*;
use crate::validation::meshes::{sphere, tessellate, tube};

const SPACE: Space = Space { center: [0.0; 3], size: [25.0; 3], periodic: [false; 3] };

fn read(triangles: Vec<Triangle>) -> Mesh {
    Mesh::new(triangles, &SPACE, Reading::default())
}

fn at(shift: Point, triangles: Vec<Triangle>) -> Vec<Triangle> {
    triangles.into_iter().map(|corners| corners.map(|point| moved(point, 1.0, shift))).collect()
}

fn flipped(triangles: Vec<Triangle>) -> Vec<Triangle> {
    triangles.into_iter().map(|[a, b, c]| [a, c, b]).collect()
}

fn rows() -> impl Iterator<Item = (Vec<f64>, [f64; 2])> {
    let line = || (-12..=12).map(f64::from);
    line().flat_map(move |y| line().map(move |z| (line().collect(), [y, z])))
}

/// Holds each cell, alone and in its row, to a distance from the surface that is negative inside. The facets may miss it by 0.05.
#[track_caller]
fn assert_fills(mesh: &Mesh, distance: impl Fn(Point) -> f64) {
    for (xs, [y, z]) in rows() {
        let mut inside = vec![false; xs.len()];
        mesh.contains_many(&SPACE, [Column::Each(&xs), Column::Same(y), Column::Same(z)], &mut inside);
        for (point, inside) in
            xs.iter().map(|&x| [x, y, z]).zip(inside).filter(|(point, _)| distance(*point).abs() > 0.05)
        {
            assert_eq!([inside, mesh.contains(&SPACE, point)], [distance(point) < 0.0; 2], "{point:?}");
        }
    }
}

/// A cube about the origin, whose faces are shrunk by a gap.
fn cube(half: f64, gap: f64) -> Vec<Triangle> {
    let face = |face: usize| {
        let (axis, sign) = (face / 2, if face % 2 == 1 { 1.0 } else { -1.0 });
        tessellate([2, 2], |u, v| {
            let mut point = [sign * half; 3];
            (point[(axis + 1) % 3], point[(axis + 2) % 3]) =
                (sign * (half - gap) * (2.0 * u - 1.0), (half - gap) * (2.0 * v - 1.0));
            point
        })
    };
    (0..6).flat_map(face).collect()
}

fn from_cube(half: f64) -> impl Fn(Point) -> f64 {
    move |point| point.map(f64::abs).into_iter().fold(0.0, f64::max) - half
}

#[test]
fn a_ball_is_the_same_however_its_triangles_face() {
    let mut mixed = sphere(8.3, 1.0);
    mixed.iter_mut().step_by(3).for_each(|corners| corners.swap(0, 1));
    let twice = |other: Vec<Triangle>| [sphere(8.3, 1.0), other].concat();
    for triangles in [
        sphere(8.3, 1.0),
        flipped(sphere(8.3, 1.0)),
        mixed,
        twice(sphere(8.3, 1.0)),
        twice(flipped(sphere(8.3, 1.0))),
    ] {
        let mesh = read(triangles);
        assert!(mesh.findings.open_edges == 0 && !mesh.findings.has_sheets);
        assert_fills(&mesh, |point| length(point) - 8.3);
        assert!((mesh.shadow([0.6, 0.0, 0.8]) / (8.3 * 8.3 * std::f64::consts::PI) - 1.0).abs() < 0.003);
        assert!((mesh.width([0.0, 1.0, 0.0]) - 16.6).abs() < 1e-6);
    }
}

#[test]
fn lines_through_edges_and_corners_enter_once() {
    assert_fills(&read(cube(4.5, 0.0)), from_cube(4.5));
    let count = |mesh: Mesh| {
        rows()
            .flat_map(|(xs, [y, z])| xs.into_iter().map(move |x| [x, y, z]))
            .filter(|&point| mesh.contains(&SPACE, point))
            .count()
    };
    assert_eq!(count(read(cube(4.0, 0.0))), 8 * 8 * 8);
    let crossings =
        cube(4.0, 0.0).into_iter().filter_map(|corners| triangle::crossing(&corners, 0, [0.0; 3]));
    assert_eq!(Vec::from_iter(crossings), [(-4.0, 1), (4.0, -1)]);
}

#[test]
fn holes_and_cracks_are_closed() {
    let mut without_a_face = cube(5.4, 0.0);
    without_a_face.truncate(40);
    assert_eq!(read(without_a_face.clone()).findings.open_edges, 8);
    assert_fills(&read(without_a_face), |point| if point[2] == 5.0 { 0.0 } else { from_cube(5.4)(point) });
    assert_fills(&read(cube(5.5, 0.01)), from_cube(5.5));
    assert_fills(&read(flipped(cube(5.5, 0.01))), from_cube(5.5));
}

#[test]
fn parts_overlap_and_hollows_stay() {
    let beside = |point: Point| length(moved(point, -1.0, [5.0, 0.0, 0.0])) - 4.2;
    for other in [sphere(4.2, 1.0), flipped(sphere(4.2, 1.0))] {
        assert_fills(&read([sphere(6.4, 1.0), at([5.0, 0.0, 0.0], other)].concat()), |point| {
            beside(point).min(length(point) - 6.4)
        });
    }
    let shell = [sphere(9.4, 1.0), flipped(sphere(5.2, 1.0))].concat();
    for triangles in [shell.clone(), flipped(shell)] {
        assert_fills(&read(triangles), |point| (length(point) - 7.3).abs() - 2.1);
    }
    let stacked = [at([0.0, 0.0, -3.5], cube(3.5, 0.0)), at([0.0, 0.0, 3.5], cube(3.5, 0.0))].concat();
    assert_fills(&read(stacked), |[x, y, z]| (x.abs().max(y.abs()) - 3.5).max(z.abs() - 7.0));
}

#[test]
fn a_bowl_is_a_sheet_that_cuts_every_link_through_it() {
    let mesh = read(at([0.4, 0.0, 0.0], sphere(8.3, 0.5)));
    assert!(mesh.findings.has_sheets);
    assert_fills(&mesh, |_| 1.0);
    let distance = |point: Point| length(moved(point, -1.0, [0.4, 0.0, 0.0])) - 8.3;
    for ((xs, [y, z]), axis) in rows().flat_map(|row| [0, 1, 2].map(|axis| (row.clone(), axis))) {
        let (mut is_cut, way) = (vec![false; xs.len()], [0, 1, 2].map(|a| f64::from(a == axis)));
        mesh.cuts_in_row(axis, &xs, [y, z], &mut is_cut);
        for (from, is_cut) in xs.iter().map(|&x| [x, y, z]).zip(is_cut) {
            let (ends, wall) = ([from, moved(from, 1.0, way)].map(distance), mesh.first_wall(from, way));
            assert_eq!(is_cut, wall.is_some(), "{from:?}");
            assert!(wall.is_none_or(|share| distance(moved(from, share, way)).abs() < 0.02));
            assert!(
                is_cut || from[0] < 1.0 || ends[0] * ends[1] > 0.0 || ends[0].abs().min(ends[1].abs()) < 0.02,
                "{from:?}"
            );
        }
    }
    let filled =
        Mesh::new(sphere(8.3, 0.5), &SPACE, Reading { are_sheets: Some(false), ..Reading::default() });
    assert!(filled.contains(&SPACE, [3.0, 0.0, 0.0]));
}

#[test]
fn a_dome_on_the_floor_is_solid() {
    assert_fills(&read(at([-12.5, 0.0, 0.0], sphere(8.3, 0.5))), |point| {
        length(moved(point, 1.0, [12.5, 0.0, 0.0])) - 8.3
    });
}

#[test]
fn a_vessel_is_open_up_to_the_faces_and_where_its_parts_overlap() {
    let parts = [at([-12.5, 0.0, 0.0], tube(9.2, 25.0)), at([0.0, 8.0, 0.0], sphere(3.3, 1.0))].concat();
    let mesh = Mesh::new(parts, &SPACE, Reading { is_vessel: true, ..Reading::default() });
    assert_fills(&mesh, |[x, y, z]| -(y.hypot(z) - 9.2).min(length([x, y - 8.0, z]) - 3.3));
    let (mut is_cut, up) = ([true], [0.0, 1.0, 0.0]);
    for y in [4.0, 9.0] {
        mesh.cuts_in_row(1, &[0.0], [y, 0.0], &mut is_cut);
        assert!(is_cut == [false] && mesh.first_wall([0.0, y, 0.0], up).is_none());
    }
    assert!((mesh.first_wall([0.0, 11.0, 0.0], up).unwrap() - 0.3).abs() < 1e-6);
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_shared_files_have_their_triangles_edges_and_insides() {
    let folder =
        std::path::Path::new(&std::env::var_os("PENTAD_SHARED").unwrap()).join("reference/fluid/stl");
    let all: serde_json::Map<_, _> =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert_eq!(all.len(), 6);
    for (name, expected) in all {
        let (number, array) =
            (|key: &str| expected[key].as_f64(), pentad_io::mesh::open(&folder.join(&name)));
        if number("triangles") == Some(0.0) {
            assert!(array.unwrap_err().message().contains("no triangles"));
            continue;
        }
        let triangles = pentad_io::mesh::triangles(&array.unwrap()).unwrap();
        let (bounds, space) = (Bounds::of_triangles(&triangles), Space { size: [1e4; 3], ..SPACE });
        let mesh = Mesh::new(triangles.clone(), &space, Reading::default());
        let point = |number: usize| {
            let indices = [number % 24, number / 24 % 24, number / 576];
            [0, 1, 2].map(|a| {
                bounds.low[a] + bounds.sides()[a] * (indices[a] as f64 + [0.37, 0.53, 0.61][a]) / 24.0
            })
        };
        let inside = (0..24 * 576).filter(|&number| mesh.contains(&space, point(number))).count();
        let found = [
            ("triangles", triangles.len() as f64, 0.0),
            ("open_edges", mesh.findings.open_edges as f64, 0.0),
            ("area", triangles.iter().map(triangle::area).sum(), 1e-5),
            ("volume", triangles.iter().map(|corners| triangle::volume(corners, [0.0; 3])).sum(), 1e-5),
            ("inside_points", inside as f64, if mesh.findings.open_edges == 0 { 1e-3 } else { 0.02 }),
        ];
        for (key, found, tolerance) in found {
            assert!(
                number(key).is_none_or(|expected| (found - expected).abs() <= tolerance * expected),
                "{name}: {key} is {found}"
            );
        }
        for (key, corner) in [("bbox_min", bounds.low), ("bbox_max", bounds.high)] {
            assert!(
                (0..3).all(
                    |a| (corner[a] - expected[key][a].as_f64().unwrap()).abs() < 1e-5 * bounds.sides()[a]
                ),
                "{name}"
            );
        }
    }
}

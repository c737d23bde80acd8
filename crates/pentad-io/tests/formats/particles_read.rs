//! The readers of particles, on other programs' files and on bad ones.

use crate::{assert_refused, reference};
use pentad_core::Result;
use pentad_core::particles::Configuration;
use pentad_io::particles::{self, Format, Frame, Frames};
use pentad_io::text::Text;

fn parse(text: &str) -> Result<Frame> {
    Frames::parse(Text::new("in", text))?.into_last()
}

fn particles(text: &str) -> Configuration {
    parse(text).unwrap().configuration
}

const DATA: &str = "A chain, timestep = 70, units = real

3 atoms
2 atom types
2 bonds
1 bond types
1 angles
1 angle types
0 dihedrals

-1 3 xlo xhi
0 5 ylo yhi
2 8 zlo zhi

Atom Type Labels

1 head
2 tail

Masses

tail 2.5
1 1.5

Pair Coeffs # lj/cut

1 1.0 1.1
tail 0.5 1.2 # soft

Atoms # full

30 1 tail 0.0 2.0 2.5 3.0 0 0 -2
10 1 1 0.0 0.0 0.5 3.0 1 0 0
20 1 2 0.0 1.0 1.5 3.0 0 0 0

Velocities

20 0.2 0 0
10 0.1 0 0
30 0.3 0 0

Bonds

1 1 10 20
2 1 30 20

Angles

1 1 10 20 30
";

const DUMP: &str = "ITEM: TIMESTEP
5
ITEM: NUMBER OF ATOMS
2
ITEM: BOX BOUNDS pp pp fs
-1 3
0 8
2 4
ITEM: ATOMS type zs id ys xs
2 0.5 9 0.25 0.75
1 0.25 4 0.5 0.5
";

const XYZ: &str = "2
Lattice=\"4 0 0 0 5 0 0 0 6\" Properties=species:S:1:pos:R:3:charge:R:1 note=\"step=9\" pbc=\"T T F\"
Kr 1 2 3 0
Ar 0 1 2 0
";

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_samples_of_other_programs_hold_the_same_particles() {
    let frames = |name: &str| -> Vec<_> {
        let frames = particles::frames(&reference(&format!("formats/particles.{name}"))).unwrap();
        frames.map(|frame| frame.unwrap().configuration).collect()
    };
    let [table, xyz, data, gsd] = ["csv", "extxyz", "data", "gsd"].map(frames);
    let truth = &table[0];
    assert_eq!((truth.positions[1], truth.velocities[5]), ([1.75, 3.25, 5.0], [0.375, -0.75, 1.5]));
    for other in [&xyz[0], &data[0], &gsd[0], &gsd[1]] {
        assert_eq!((&other.ids, &other.types), (&vec![1, 2, 3, 4, 5, 6], &truth.types));
        assert_eq!(other.type_names, ["Ar", "Kr"]);
        assert_eq!(other.bounds.unwrap().size(), [8.0, 10.0, 12.0]);
    }
    assert_eq!([&xyz[0].positions, &data[0].positions], [&truth.positions; 2]);
    assert_eq!([&xyz[0].velocities, &gsd[0].velocities, &gsd[1].velocities], [&truth.velocities; 3]);
    assert_eq!(data[0].masses[..2], [39.947999989723606, 83.79799997844344]);
    for (frame, step, shift) in [(&gsd[0], 0, 0.0), (&gsd[1], 100, 0.125)] {
        let moved = |&[x, y, z]: &[f64; 3]| [x - 4.0 + shift, y - 5.0 + shift, z - 6.0 + shift];
        assert_eq!(frame.positions, truth.positions.iter().map(moved).collect::<Vec<_>>());
        assert_eq!((frame.step, frame.bounds.unwrap().low), (step, [-4.0, -5.0, -6.0]));
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn a_data_file_of_lammps_agrees_with_the_first_frame_of_its_dump() {
    for (name, count, bonds) in [("lj_melt", 864, 0), ("lj_smallbox", 32, 0), ("kg_melt", 2000, 1980)] {
        let data = particles::open(&reference(&format!("particles/{name}.data"))).unwrap();
        let dump = particles::frames(&reference(&format!("particles/{name}.dump"))).unwrap();
        let dump: Vec<_> = dump.map(|frame| frame.unwrap().configuration).collect();
        assert_eq!((data.configuration.units.as_deref(), &data.warnings), (Some("lj"), &Vec::new()));
        let data = data.configuration;
        assert_eq!((data.len(), data.bonds.members.len(), dump.len(), dump[1].step), (count, bonds, 2, 100));
        assert_eq!(
            (&data.ids, &data.velocities, data.bounds),
            (&dump[0].ids, &dump[0].velocities, dump[0].bounds)
        );
        for index in 0..count {
            let (ours, theirs) = (data.unwrapped(index), dump[0].unwrapped(index));
            assert!((0..3).all(|axis| (ours[axis] - theirs[axis]).abs() < 1e-13), "{ours:?} {theirs:?}");
        }
        for [a, b] in data.bonds.members.iter().map(|pair| pair.map(|index| data.unwrapped(index as usize))) {
            assert!((0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>() < 1.5 * 1.5);
        }
    }
}

#[test]
fn a_data_file_gives_all_it_holds() {
    let Frame { configuration: all, coefficients, format, warnings, .. } = parse(DATA).unwrap();
    assert_eq!((format, all.step, all.dimensions, all.units.as_deref()), (Format::Data, 70, 3, Some("real")));
    assert_eq!(
        (&all.ids[..], &all.types[..], &all.masses[..]),
        (&[10, 20, 30][..], &[0, 1, 1][..], &[1.5, 2.5, 2.5][..])
    );
    assert_eq!(all.type_names, ["head", "tail"]);
    assert_eq!([all.unwrapped(0), all.unwrapped(2)], [[4.0, 0.5, 3.0], [2.0, 2.5, -9.0]]);
    assert_eq!(all.velocities, [[0.1, 0.0, 0.0], [0.2, 0.0, 0.0], [0.3, 0.0, 0.0]]);
    assert_eq!((all.bonds.members, all.angles.members), (vec![[0, 1], [2, 1]], vec![[0, 1, 2]]));
    let (section, row) = (&coefficients[0], &coefficients[0].rows[1]);
    assert_eq!(
        (&*section.section, section.style.as_deref(), section.line),
        ("Pair Coeffs", Some("lj/cut"), 25)
    );
    assert_eq!((row.line, &row.types, row.words.join(" ")), (28, &vec![1], "0.5 1.2".into()));
    assert!(warnings.is_empty());
}

#[test]
fn the_atom_style_is_found_without_its_comment() {
    let data = |row: &str| {
        parse(&format!("title\n1 atoms\n2 atom types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\nAtoms\n{row}\n"))
    };
    for (row, molecules) in
        [("1 2", 0), ("1 2 0", 0), ("1 2 0.0", 0), ("1 7 2", 1), ("1 7 2 0", 1), ("1 1 2", 1)]
    {
        for images in ["", " 0 0 0"] {
            let frame = data(&format!("{row} 3 4 5{images}")).unwrap();
            assert_eq!(frame.require_atom_style().is_err(), row == "1 1 2", "{row}");
            let all = frame.configuration;
            assert_eq!(
                (all.types[0], all.positions[0], all.molecules.len()),
                (1, [3.0, 4.0, 5.0], molecules),
                "{row}"
            );
        }
    }
    assert_refused(data("1 2 1.0 3 4 5"), &["line 8", "charge"]);
}

#[test]
fn a_dump_takes_columns_in_any_order() {
    let all = particles(DUMP);
    assert_eq!((all.step, all.ids, all.types), (5, vec![4, 9], vec![0, 1]));
    assert_eq!(all.positions, [[1.0, 4.0, 2.5], [2.0, 2.0, 3.0]]);
    assert_eq!(all.bounds.unwrap().periodic, [true, true, false]);

    let head = &DUMP[..DUMP.find("type").unwrap()].replace("\n2\n", "\n1\n");
    for rows in [
        "xu yu zu ix iy iz\n5 1 3 1 0 0",
        "x y z ix iy iz\n1 1 3 1 0 0",
        "x y z xsu ysu zsu\n1 1 3 1.5 0.125 0.5",
    ] {
        assert_eq!(particles(&format!("{head}{rows}\n")).unwrapped(0), [5.0, 1.0, 3.0], "{rows}");
    }
    let flat = particles(&format!("{}x y\n1 2\n", head.replace("2 4", "-0.1 0.1")));
    assert_eq!((flat.dimensions, flat.bounds.unwrap().size()), (2, [4.0, 8.0, 1.0]));
    assert_refused(parse(&format!("{head}x y\n1 2\n")), &["line 9", "z is missing"]);
}

#[test]
fn xyz_is_plain_or_extended_and_types_keep_their_indices() {
    let all = particles(XYZ);
    assert_eq!(
        (all.step, all.type_names, all.bounds.unwrap().periodic),
        (0, vec!["Kr".into(), "Ar".into()], [true, true, false])
    );
    let later = parse("2\n\nKr 1 2 3\nAr 0 1 2\n1\n1 atoms\nAr 4 5 6\n").unwrap();
    assert_eq!((later.index, later.configuration.types, later.configuration.bounds), (1, vec![1], None));
    let gains_zero = particles("2\n\n1 0 0 0\n2 1 1 1\n2\n\n2 0 0 0\n0 1 1 1\n");
    assert_eq!((gains_zero.type_names.join(" "), gains_zero.types), ("0 1 2".into(), vec![2, 0]));
    assert_eq!(particles("1\nAtoms. Timestep: 40\n2 0 0 0\n").step, 40);
    let moving = particles("1\nProperties=Z:I:1:pos:R:3:masses:R:1:momenta:R:3\n2 0 0 0 4 2 0 -1\n");
    assert_eq!(moving.velocities, [[0.5, 0.0, -0.25].map(|speed| speed * particles::ASE_VELOCITY)]);
    let bare =
        |name: &str| parse(&format!("1\nProperties=species:S:1:pos:R:3:momenta:R:3\n{name} 0 0 0 2 0 0\n"));
    let neon = bare("Ne").unwrap().configuration;
    assert_eq!((neon.masses, neon.units.as_deref()), (vec![20.1797], Some("metal")));
    assert_refused(bare("bead"), &["line 2", "no masses"]);
    assert_refused(parse(&XYZ.replace("0 0 6", "0 0 0")), &["line 2", "no third edge"]);
}

#[test]
fn files_as_people_save_them_give_the_same_particles() {
    for text in [DATA, DUMP, XYZ] {
        let saved = [
            text.replace('\n', " \r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', "\n\n"),
            text.replace(' ', "\t"),
            format!("# by hand\n{text}# the end\n").replace("# by hand\nA", "A"),
            text.replace("0.5", "5.0D-01"),
            text.replace("Atoms", "ATOMS")
                .replace("ITEM: ATOMS type", "item: atoms TYPE")
                .replace("Lattice", "LATTICE"),
        ];
        saved.iter().for_each(|saved| assert_eq!(particles(saved), particles(text), "{saved}"));
    }
    assert_eq!(particles("Run 7\nX (nm);Y (nm);Type\n1,5;2;Ar\n"), particles("x,y,type\n1.5,2,Ar\n"));
}

#[test]
fn bad_files_are_refused_with_their_line() {
    let cases: [(&str, &str, &str, &[&str]); 24] = [
        (DATA, "3 atoms", "4000000000000 atoms", &["in, line 30", "truncated"]),
        (DATA, "2 atom types", "1e9 atom types", &["line 4", "limit"]),
        (DATA, "Angles\n\n1 1 10 20 30\n", "", &["line 7", "truncated"]),
        (DATA, "20 1 2 0.0", "30 1 2 0.0", &["line 34", "id 30 is repeated from line 32"]),
        (DATA, "20 0.2 0 0", "30 0.2 0 0", &["line 40", "repeated"]),
        (DATA, "2 1 30 20", "2 1 31 20", &["line 45", "atom 31", "missing"]),
        (DATA, "2 1 30 20", "2 1 20 20", &["line 45", "itself"]),
        (DATA, "2 1 30 20", "2 2 30 20", &["line 45", "type"]),
        (DATA, "2 8 zlo zhi", "2 8 zlo zhi\n0.5 0 0 xy xz yz", &["line 14", "tilted"]),
        (DATA, "0 dihedrals", "2 dihedrals", &["line 9", "dihedrals", "not supported"]),
        (DATA, "0 dihedrals", "2 impropers", &["line 9", "impropers"]),
        (DATA, "Bonds\n", "Dihedrals\n1 1 1 2 3 4\nBonds\n", &["line 42", "Dihedrals"]),
        (DATA, "10 1 1 0.0", "10 1 1 -0.8", &["line 33", "charge", "not supported"]),
        (DATA, "# full", "# sphere", &["line 30", "sphere"]),
        (DATA, "1 1.5\n", "1 0\n", &["line 23", "mass"]),
        (DATA, "0 5 ylo", "5 0 ylo", &["line 12", "box"]),
        (DUMP, "1 0.25 4 0.5 0.5\n", "", &["line 9", "truncated"]),
        (DUMP, "4 0.5 0.5\n", "4 0.", &["line 11", "truncated"]),
        (DUMP, "0.5 0.5\n", "0.5 0.5\nITEM: TIMESTEP\n", &["line 12", "truncated"]),
        (DUMP, "0 8\n", "0 8 1\n", &["line 7", "tilted"]),
        (DUMP, "2 0.5 9", "1e15 0.5 9", &["line 10", "limit"]),
        (XYZ, "Ar 0 1 2 0", "Ar 0 nan 2 0", &["line 4", "y is `nan`"]),
        (XYZ, "Ar 0 1 2 0", "Ar 0 1 2 1", &["line 4", "charge"]),
        (XYZ, "0 0 0 5", "0 0 1 5", &["line 2", "tilted"]),
    ];
    for (text, good, bad, parts) in cases {
        assert!(text.contains(good), "{good}");
        assert_refused(parse(&text.replace(good, bad)), parts);
    }
    assert_refused(parse("id,x,y,z\n1,2,3,\n"), &["line 2", "z is missing"]);
    assert_eq!(particles("# x y\n1 2\n").positions, [[1.0, 2.0, 0.0]]);
    assert_refused(parse(""), &["it is not LAMMPS data"]);
    assert!(parse(DUMP.trim_end()).unwrap().warnings[0].contains("may be truncated"));
}

#[test]
fn a_table_loses_no_row_and_mixes_no_columns() {
    for text in ["# y x\n# in nm\n2 1\n4 3\n", ",0,1\n0,1,2\n1,3,4\n", "id,x,y\n1,1,2\n# 2,9,9\n3,3,4\n"] {
        assert_eq!(particles(text).positions, [[1.0, 2.0, 0.0], [3.0, 4.0, 0.0]], "{text}");
    }
    for (text, line) in [
        ("0,1,2\n4.5,5,6\n", "line 1"),
        ("1.5,2,\n6,7,\n", "line 1"),
        ("x,y,z/nm\n1.5,2,9\n", "line 1"),
        ("# kind px py\n1 4.5 5\n", "line 1"),
        ("# first y and then x\n1 4.5\n", "line 1"),
        ("id,x,y\n#1,4.5,5\n2,8,7\n", "line 2"),
    ] {
        assert_refused(parse(text), &[line]);
    }
}

#[test]
fn a_file_that_is_cut_anywhere_loses_nothing_unseen() {
    let atoms_last = DATA[..DATA.find("\nBonds").unwrap()].replace("2 bonds", "").replace("1 angles", "");
    for text in [DATA, &atoms_last, DUMP, XYZ] {
        // Only a cut just before the velocities leaves a file that is whole by its own account.
        let is_whole = |end: usize| text[end..].trim_start().starts_with("Velocities") && text == atoms_last;
        for end in (0..text.len()).filter(|&end| !is_whole(end)) {
            if let Ok(frame) = parse(&text[..end]) {
                assert!(frame.warnings[0].contains("may be truncated"), "{}", &text[..end]);
            }
        }
    }
}

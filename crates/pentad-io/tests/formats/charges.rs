//! Files of charges give their net charge, or are refused with their line.

use crate::assert_refused;
use pentad_core::Result;
use pentad_io::charges::Charges;
use pentad_io::text::Text;

fn net_charge(text: &str) -> Result<f64> {
    Ok(Charges::parse(&Text::new("a", text))?.charges.iter().map(|one| one.charge).sum())
}

#[test]
fn a_table_gives_its_net_charge() {
    for text in [
        "# charge x y z\n# lengths in nm\n3 1.5 2 9\n5 6 7 8\n",
        "# Columns: q x y z\n# e nm nm nm\n3 1.5 2 9\n5 6 7 8\n",
        "# x, y and z in nm, then the charge\n1.5 2 9 3\n6 7 8 5\n",
        "# rx ry rz c in nm\n1.5 2 9 3\n6 7 8 5\n",
        "# ions at rx ry rz, each with its charge\n1.5 2 9 3\n6 7 8 5\n",
        "x (nm),y (nm),z[nm],q (e)\n1.5,2,9,3\n6,7,8,5\n",
        "# made 2027-01-01 by hand\n1.5 2 9 3\n6 7 8 5\n",
        "# Point charges: x y z q\n1.5 2 9 3\n6 7 8 5\n",
        ",0,1,2,3\n0,1.5,2,9,3\n1,6,7,8,5\n",
        "label,x,y,z,charge\n\"#1\",1.5,2,9,3\n# B,1,1,1,1\nion #3,6,7,8,5\n",
        "label x y z q\nAtom1 1.5 2 9 3\nAtom2 6 7 8 5\n",
    ] {
        assert_eq!(net_charge(text), Ok(8.0), "{text}");
    }
}

#[test]
fn a_table_that_leaves_its_columns_or_rows_open_is_refused() {
    for (text, parts) in [
        ("0,1,2,3\n1.5,2,9,3\n6,7,8,5\n", ["line 1", "pandas"]),
        ("# q rx ry rz\n3 1.5 2 9\n5 6 7 8\n", ["line 1", "q, rx, ry, rz"]),
        ("# chg u v w\n# in nm\n3 1.5 2 9\n", ["line 1", "header"]),
        ("# the charge and then x y z\n3 1.5 2 9\n", ["line 1", "another order"]),
        ("# q rx ry rz, all in nm\n3 1.5 2 9\n", ["line 1", "another order"]),
        ("# c rx ry rz in nm\n3 1.5 2 9\n", ["line 1", "first columns"]),
        ("strength, pos_x, pos_y and pos_z of the ions\n3 1.5 2 9\n", ["line 1", "first columns"]),
        ("# Columns: z_i (e) x1 (nm) y1 (nm) and no more\n3 1.5 2\n", ["line 1", "first columns"]),
        ("# rz ry rx c in nm\n9 2 1.5 3\n", ["line 1", "another order"]),
        ("Charges at x y\n# x y z q\n1.5 2 9 3\n", ["line 2", "line 1 could be the header"]),
        ("label,x,y,z,charge\n#1,1.5,2,9,3\nB,6,7,8,5\n", ["line 2", "comment"]),
        ("label x y z charge\nA 1.5 2 9 3\n#2 6 7 8 5\n", ["line 3", "comment"]),
        ("K 1.5 2 9 3\n6 7 8 5\n", ["line 1", "no header"]),
        ("1.5,2,9,\n6,7,8,\n", ["line 1", "last field is empty"]),
        ("x (nm),y (A),z (A),q (e)\n1.5,2,9,3\n", ["line 1", "x is in nm, but y in a"]),
        ("# x [nm] y [nm] z [um] q\n1.5 2 9 3\n", ["line 1", "z in um"]),
        ("x,y,z/nm,q\n1.5,2,9,3\n", ["line 1", "z/nm"]),
        ("1\nLattice=\"9 0 0 0 9 0 0 0 0\" pbc=\"T T F\"\nK 1 1 3 1\n", ["line 2", "no third edge"]),
    ] {
        assert_refused(net_charge(text), &parts);
    }
}

#[test]
fn a_pdb_file_is_never_taken_for_pqr() {
    let atom = |end: &str| format!("ATOM      1  N   ALA A   1       1.000   2.000   3.000{end}\n");
    for end in ["  0.50 20.00           N", "  1.00 20.00", "  1.00  0.00", "  0.50  1.50           N"] {
        let text = atom(end) + &atom("  1.00  2.00");
        assert_refused(net_charge(&text), &["line 1", "PDB file"]);
        let collapsed = Vec::from_iter(text.split(' ').filter(|word| !word.is_empty())).join("\t");
        assert_refused(net_charge(&collapsed), &["line 1", "PDB file"]);
    }
    for end in ["  1.00  1.50", "  1.00100.00"] {
        assert_refused(net_charge(&atom(end)), &["line 1", "PDB file"]);
    }
    assert_eq!(net_charge(&(atom("  1.00  1.50           N") + &atom(" -0.25  1.50"))), Ok(0.75));
    assert_eq!(net_charge(&atom("  1.0000 1.5000")), Ok(1.0));
    assert_eq!(net_charge("ATOM 1 I ION 1 0.000 0.000 0.000 1.00 3.00\n"), Ok(1.0));
}

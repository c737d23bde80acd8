//! A glass's bonds from a table with a row for each site, or from an array.

use crate::ising::layout::Layout;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::{Error, Result};
use pentad_io::array::Array;
use pentad_io::text::{Table, Text};
use pentad_io::value::ArraySource;
use std::path::Path;

/// The names of the bond to the next site along each axis, in lower case.
const BOND_NAMES: [&[&str]; 3] = [
    &["j_right", "j_x", "jx", "j right"],
    &["j_down", "j_y", "jy", "j down"],
    &["j_back", "j_z", "jz", "j back"],
];

/// All the columns, in the order of a table without a header.
const COLUMNS: [&[&str]; 6] = [&["x"], &["y"], &["z"], BOND_NAMES[0], BOND_NAMES[1], BOND_NAMES[2]];

/// The columns of the coordinates and then of the bonds: by name, or in that order if there is no header.
fn columns(table: &Table<'_>, axes: usize) -> Result<Vec<usize>> {
    let columns = if table.header.is_empty() {
        table.require_order(&COLUMNS)?;
        (table.columns.len() == 2 * axes).then(|| table.columns.clone().collect())
    } else if axes == 2 && table.column(&["z"]).is_some() {
        None
    } else {
        COLUMNS[..axes].iter().chain(&BOND_NAMES[..axes]).map(|names| table.column(names)).collect()
    };
    let wanted = if axes == 2 { "x, y, J_right, J_down" } else { "x, y, z, J_right, J_down, J_back" };
    columns.ok_or_else(|| table.unknown_columns(&format!("{wanted}, for a lattice in {axes}D")))
}

/// The words of each axis's bonds, with a bit set where J = −1.
pub fn read(source: &ArraySource, layout: &Layout) -> Result<Vec<u32>> {
    match source {
        ArraySource::Path(path) if !source.is_array() => parse(&Text::open(path)?, layout),
        _ => from_array(&source.open(Path::new(""))?, layout),
    }
}

/// The words for whether each site's bond along each axis is negative.
fn pack(layout: &Layout, is_negative: impl Fn(usize, usize) -> bool) -> Vec<u32> {
    let (side, mut words) = (layout.sides[0], vec![0; layout.sides.len() * layout.words()]);
    for (axis, words) in words.chunks_mut(layout.words()).enumerate() {
        for site in 0..layout.sites() {
            let (row, bit) = layout.line(site / side);
            words[layout.word(site % side, row)] |= u32::from(is_negative(axis, site)) << bit;
        }
    }
    words
}

fn from_array(array: &Array, layout: &Layout) -> Result<Vec<u32>> {
    let shape: Vec<usize> =
        [layout.sides.len()].into_iter().chain(layout.sides.iter().rev().copied()).collect();
    if array.shape() != shape {
        return Err(Error::input(format!(
            "the array has the shape {:?}, but the bonds have {shape:?}",
            array.shape()
        ))
        .with_remedy("give J to the next site for each axis, and then by site with x last"));
    }
    if let Some(index) = (0..array.len()).find(|&index| array.get(index).abs() != 1.0) {
        let (axis, site) = (AXIS_NAMES[index / layout.sites()], index % layout.sites());
        return Err(Error::input(format!(
            "the bond along {axis} of site number {site} is {}",
            array.get(index)
        ))
        .with_remedy("give 1 or -1"));
    }
    Ok(pack(layout, |axis, site| array.get(axis * layout.sites() + site) < 0.0))
}

fn parse(text: &Text, layout: &Layout) -> Result<Vec<u32>> {
    let (table, sides, lattice) = (text.table(&COLUMNS)?, &layout.sides, layout.label());
    let axes = sides.len();
    let columns = columns(&table, axes)?;
    let name = |site: usize| {
        let place = [site % sides[0], site / sides[0] % sides[1], site / sides[0] / sides[1]];
        format!("({})", place[..axes].iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
    };
    // The site, its line and its negative bonds. Nothing of the lattice's size exists before all are there.
    let mut entries = Vec::new();
    let bonds = AXIS_NAMES.map(|axis| format!("the bond along {axis}"));
    table.each_row(|row| {
        let (mut site, mut negative) = (0, [false; 3]);
        for axis in (0..axes).rev() {
            let place = row.whole(columns[axis], AXIS_NAMES[axis])?;
            if !(0..sides[axis] as i64).contains(&place) {
                let error = row
                    .line
                    .error(format_args!("{} = {place} is out of range on {lattice}", AXIS_NAMES[axis]));
                return Err(error.with_remedy(format!("count the sites from 0 to {}", sides[axis] - 1)));
            }
            site = site * sides[axis] + place as usize;
            let what = &bonds[axis];
            let bond = row.real(columns[axes + axis], what)?;
            if bond.abs() != 1.0 {
                return Err(row.line.error(format_args!("{what} is {bond}")).with_remedy("give 1 or -1"));
            }
            negative[axis] = bond < 0.0;
        }
        entries.push((site, row.line.number, negative));
        Ok(())
    })?;
    entries.sort_unstable();
    if let Some([(site, first, _), (_, again, _)]) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let error = table
            .line
            .numbered(*again)
            .error(format_args!("the site {} is repeated from line {first}", name(*site)));
        return Err(error.with_remedy("give each site once"));
    }
    if entries.len() < layout.sites() {
        let missing = entries.iter().enumerate().take_while(|(site, entry)| entry.0 == *site).count();
        let (word, near) =
            entries.get(missing).map_or(("after", &entries[entries.len() - 1]), |next| ("before", next));
        let error = table
            .line
            .numbered(near.1)
            .error(format_args!("the site {} is missing {word} this one", name(missing)));
        let (given, needed) = (entries.len(), layout.sites());
        return Err(error.with_remedy(format!("give all {needed} sites of {lattice}; the file has {given}")));
    }
    Ok(pack(layout, |axis, site| entries[site].2[axis]))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "x,y,J_right,J_down\n0,0,1,-1\n1,0,-1,-1\n0,1,1,1\n1,1,-1,1\n";

    fn parsed(content: &str) -> Result<Vec<u32>> {
        parse(&Text::new("bonds.csv", content), &Layout::new(&[2, 2]))
    }

    #[test]
    fn spreadsheets_and_other_orders_give_the_same_bonds() {
        let bonds = parsed(PLAIN).unwrap();
        assert_eq!(bonds.iter().map(|word| word.count_ones()).sum::<u32>(), 4);
        for content in [
            "My glass;;;\r\nX;Y;J_right;J_down\r\n0;0;1,0;-1,0\r\n1;0;-1;-1\r\n;;;\r\n0;1;+1;1\r\n1;1;-1;1\r\n",
            "J_down,y,x,J_right\n1,1,1,-1\n-1,0,0,1\n-1,0,1,-1\n1,1,0,1\n",
            "# J_down y x J_right\n1 1 1 -1\n-1 0 0 1\n-1 0 1 -1\n1 1 0 1\n",
            "seed,7\ny,x,J_right,J_down,note\n0,0,1,-1,\n0,1,-1,-1,C#1\n1,0,1,1,\n1,1,-1,1,\n",
            "# J_down y x J_right\n# a small glass\n1 1 1 -1\n-1 0 0 1\n-1 0 1 -1\n1 1 0 1\n",
            ",0,1,2,3\n0,0,0,1,-1\n1,1,0,-1,-1\n2,0,1,1,1\n3,1,1,-1,1\n",
            "0 0 1 -1\n1 0 -1 -1\n0 1 1 1\n1 1 -1 1",
        ] {
            assert_eq!(parsed(content).unwrap(), bonds, "{content}");
        }
    }

    #[test]
    fn any_slip_is_refused_or_changes_one_bond_at_most() {
        let bonds = parsed(PLAIN).unwrap();
        let slips = ["", "0", "1", "-", ",", ";", " ", "\t", "\n", "\"", "#", "é", "1e99", "nan"];
        for (start, length) in (0..PLAIN.len()).flat_map(|start| [(start, 0), (start, 1)]) {
            for slip in slips {
                let content = format!("{}{slip}{}", &PLAIN[..start], &PLAIN[start + length..]);
                match parsed(&content) {
                    Ok(words) => {
                        let changed = words.iter().zip(&bonds).map(|(new, old)| (new ^ old).count_ones());
                        assert!(changed.sum::<u32>() <= 1, "{content}");
                    }
                    Err(error) => assert!(error.remedy().is_some(), "{error}"),
                }
            }
        }
    }

    #[test]
    fn a_faulty_site_is_named_with_its_line() {
        for (from, to, cause) in [
            ("1,0,-1,-1\n", "", "line 3: the site (1, 0) is missing before"),
            ("1,1,-1,1\n", "", "line 4: the site (1, 1) is missing after"),
            ("0,1,1,1", "1,0,1,1", "line 4: the site (1, 0) is repeated from line 3"),
            ("0,1,1,1", "0,2,1,1", "line 4: y = 2 is out of range"),
            ("0,1,1,1", "0,1,0.5,1", "line 4: the bond along x is 0.5"),
            ("x,y,J_right,J_down", "# row col J1 J2", "line 1: the comment may name the columns"),
            ("x,y,J_right,J_down", "# first y and then x", "line 1: it speaks of the columns"),
            ("0,1,1,1", "0,1,1", "line 4: the bond along y is missing"),
        ] {
            let error = parsed(&PLAIN.replace(from, to)).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

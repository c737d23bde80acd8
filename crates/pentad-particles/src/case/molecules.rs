//! The bonds of a start, measured across its periodic faces.

use super::Start;
use crate::space::{Space, axes};
use pentad_core::particles::Configuration;
use pentad_core::report::significant;
use pentad_core::{Error, Result};

/// The image counts with which no bond crosses a face. Each molecule's first particle keeps its own.
pub fn whole_images(all: &Configuration, sides: [f64; 3], periodic: [bool; 3]) -> Vec<[i32; 3]> {
    let mut ends = Vec::from_iter(all.bonds.members.iter().flat_map(|&[a, b]| [[a, b], [b, a]]));
    ends.sort_unstable();
    let (mut images, mut is_placed, mut open) = (all.images.clone(), vec![false; all.len()], Vec::new());
    images.resize(all.len(), [0; 3]);
    for &[first, _] in &ends {
        open.extend((!std::mem::replace(&mut is_placed[first as usize], true)).then_some(first));
        while let Some(own) = open.pop() {
            let partners =
                ends[ends.partition_point(|end| end[0] < own)..].iter().take_while(|end| end[0] == own);
            for &[_, other] in
                partners.filter(|end| !std::mem::replace(&mut is_placed[end[1] as usize], true))
            {
                let [from, to] = [own, other].map(|index| all.positions[index as usize]);
                let turns = |axis: usize| ((to[axis] - from[axis]) / sides[axis]).round() as i32;
                images[other as usize] =
                    axes(|a| if periodic[a] { images[own as usize][a].wrapping_sub(turns(a)) } else { 0 });
                open.push(other);
            }
        }
    }
    images
}

/// Moves particles by whole sides of the box, so that no bond crosses a face, and drops the image counts.
pub fn make_whole(all: &mut Configuration) {
    all.images.clear();
    let Some(bounds) = all.bounds else { return };
    let (images, sides) = (whole_images(all, bounds.size(), bounds.periodic), bounds.size());
    for (position, image) in all.positions.iter_mut().zip(images).filter(|(_, image)| *image != [0; 3]) {
        *position = axes(|axis| position[axis] + f64::from(image[axis]) * sides[axis]);
    }
}

/// Fails if a bond is so long that an engine's differences of positions may wrap round, and take it for a short one.
pub fn check_lengths(start: &Start, space: &Space, longest: f64) -> Result<()> {
    for &[a, b] in start.given().map_or(&[][..], |all| &all.bonds.members) {
        let [x, y, z] = space.separation(start.position(a), start.position(b));
        let length = x.hypot(y).hypot(z);
        if length > longest {
            let (a, b, length) = (start.name(a), start.name(b), significant(length, 4));
            let message = format!(
                "at step 0, the bond between particles {a} and {b} is overstretched: it is {length} long"
            );
            return Err(Error::failure(message)
                .with_remedy("if it is meant to be so long, choose run.precision = \"f64\""));
        }
    }
    Ok(())
}

//! Spins and bonds in the order of the sites: 1 for up or for J = −1, and otherwise 0. The plain form has a byte
//! for each, and the packed form has eight of a line in a byte, the first in the highest bit.

use super::Ising;
use super::engine::Store;
use crate::ensemble::{Fetch, Form};
use pentad_core::Result;
use pentad_core::array::{Elements, Sink};

/// The bytes that go to a sink at once, unless a line has more.
const PIECE: usize = 1 << 20;

impl Ising {
    /// The store of a form, whether it is packed, and its bytes for a line.
    fn resolve(&self, form: Form) -> (Store, bool, usize) {
        match form {
            Form::Plain(array) => (array.into(), false, self.design.layout.sides[0]),
            Form::Packed(array) => (array.into(), true, self.design.layout.sides[0].div_ceil(8)),
        }
    }

    /// The first `sites` bits of a line of the lattice at this index, or none if another rank has the line.
    pub(super) fn line(&mut self, store: Store, index: usize, line: usize, sites: usize) -> Result<Vec<u8>> {
        let layout = &self.design.layout;
        let ((row, bit), first) = (layout.line(line), index * layout.words());
        if !layout.layers.contains(&row[1]) {
            return Ok(Vec::new());
        }
        let [even, odd] =
            [0, 1].map(|x| self.engine.fetch::<u32>(store, first + layout.word(x, row), sites.div_ceil(2)));
        Ok(interleave([&even?, &odd?], bit, sites))
    }

    pub(super) fn send_lattices(
        &mut self,
        form: Form,
        lattices: &[(usize, usize)],
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let ((store, packed, line_bytes), layout) = (self.resolve(form), self.design.layout.clone());
        // A sample's bonds are a lattice for each axis.
        let (side, each) = (layout.sides[0], if store == Store::Bonds { layout.sides.len() } else { 1 });
        let (mut piece, mut offset, is_remote) = (Vec::new(), 0, self.engine.is_remote());
        for (lattice, index) in lattices.iter().flat_map(|&(a, b)| (a * each..).zip(b * each..).take(each)) {
            // A GPU's lattice is fetched whole. The host's is read in place, line by line.
            let fetch = || self.engine.fetch::<u32>(store, index * layout.words(), layout.words());
            let copy = is_remote.then(fetch).transpose()?;
            for line in (0..layout.lines()).filter(|&line| layout.layers.contains(&layout.line(line).0[1])) {
                let place = ((lattice * layout.lines() + line) * line_bytes) as u64;
                if place != offset + piece.len() as u64 || piece.len() >= PIECE {
                    flush(&mut piece, std::mem::replace(&mut offset, place), sink)?;
                }
                let (row, bit) = layout.line(line);
                let bits = match &copy {
                    Some(copy) => interleave(
                        [0, 1].map(|x| &copy[layout.word(x, row)..][..side.div_ceil(2)]),
                        bit,
                        side,
                    ),
                    None => self.line(store, index, line, side)?,
                };
                let byte =
                    |bits: &[u8]| (0..8).rev().zip(bits).fold(0, |byte, (place, bit)| byte | bit << place);
                if packed { piece.extend(bits.chunks(8).map(byte)) } else { piece.extend(bits) }
            }
        }
        flush(&mut piece, offset, sink)
    }

    pub(super) fn put_lattices(&mut self, form: Form, fetch: &mut Fetch<'_>) -> Result<()> {
        let ((store, packed, line_bytes), layout) = (self.resolve(form), &self.design.layout);
        let (mut bytes, mut words) = (vec![0; line_bytes], vec![0_u32; 2 * layout.layer_words()]);
        let [inner, outer] = layout.folds;
        for index in 0..self.design.slots() {
            for layer in layout.layers.clone().chain(layout.ghosts.iter().copied()) {
                words.fill(0);
                let planes = (layer..outer.side).step_by(outer.length);
                for line in planes.flat_map(|plane| plane * inner.side..(plane + 1) * inner.side) {
                    fetch(index, line * line_bytes, &mut bytes)?;
                    let ([place, _], bit) = layout.line(line);
                    for x in 0..layout.sides[0] {
                        let site = if packed { bytes[x / 8] >> (7 - x % 8) & 1 } else { bytes[x] };
                        let row = (x + place + layer) % 2 * layout.layer_words() + place * layout.width;
                        words[row + x / 2] |= u32::from(site) << bit;
                    }
                }
                for (parity, words) in words.chunks(layout.layer_words()).enumerate() {
                    self.engine.put(
                        store,
                        index * layout.words() + layout.start(parity, [0, layer]),
                        words,
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// One bit of the words of the even and of the odd x, for the first so many sites.
fn interleave([even, odd]: [&[u32]; 2], bit: u32, sites: usize) -> Vec<u8> {
    let pairs = even.iter().zip(odd).map(|(even, odd)| [(even >> bit & 1) as u8, (odd >> bit & 1) as u8]);
    let mut bits = pairs.collect::<Vec<_>>().into_flattened();
    bits.truncate(sites);
    bits
}

fn flush(piece: &mut Vec<u8>, offset: u64, sink: &mut Sink<'_>) -> Result<()> {
    if !piece.is_empty() {
        sink(offset, Elements::U8(piece))?;
    }
    piece.clear();
    Ok(())
}

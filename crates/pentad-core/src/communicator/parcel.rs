//! The memory of messages, which is used again because fresh pages cost more than a copy does.

use bytemuck::Pod;
use std::sync::{Mutex, PoisonError};

/// The allocator is quick enough below this many words.
const SMALL: usize = 1 << 10;

/// The most words, and the most buffers, that are kept. Beside large messages there is room for an exchange of
/// them with two neighbours, unless they are huge.
const KEPT_WORDS: usize = 4 << 20;
const KEPT_LARGE: usize = 5;
const HUGE: usize = 64 << 20;
const KEPT_BUFFERS: usize = 64;

static SPARE: Mutex<Vec<Vec<u64>>> = Mutex::new(Vec::new());

/// The bytes of one message.
#[derive(Debug)]
pub struct Parcel {
    words: Vec<u64>,
    len: usize,
}

impl Parcel {
    /// Room for so many values, which holds whatever an earlier message left.
    pub fn with_room<T: Pod>(count: usize) -> Self {
        let len = count * size_of::<T>();
        let words = len.div_ceil(8);
        let spare = (words >= SMALL).then(|| {
            let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
            let fitting = (0..spare.len()).rev().filter(|&index| spare[index].len() >= words);
            fitting.min_by_key(|&index| spare[index].len()).map(|index| spare.remove(index))
        });
        // With some room to spare, a buffer also serves the next message of a kind whose size wavers.
        Self { words: spare.flatten().unwrap_or_else(|| vec![0; words + words / 8]), len }
    }

    /// A copy of some values.
    pub fn of<T: Pod>(values: &[T]) -> Self {
        let mut parcel = Self::with_room::<T>(values.len());
        parcel.values_mut().copy_from_slice(values);
        parcel
    }

    /// The content, as the type that it was made for.
    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&bytemuck::cast_slice::<u64, u8>(&self.words)[..self.len])
    }

    /// The same, to fill it.
    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<u64, u8>(&mut self.words)[..self.len])
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        if !(SMALL..=HUGE).contains(&self.words.len()) {
            return;
        }
        let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
        spare.push(std::mem::take(&mut self.words));
        let most = spare
            .iter()
            .rev()
            .take(KEPT_LARGE)
            .map(|words| KEPT_LARGE * words.len())
            .fold(KEPT_WORDS, usize::max);
        while spare.len() > KEPT_BUFFERS || spare.iter().map(Vec::len).sum::<usize>() > most {
            spare.remove(0);
        }
    }
}

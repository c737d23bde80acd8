//! The memory of messages, which is used again because fresh pages cost more than a copy does.

use crate::gpu::{Gpu, Pin};
use bytemuck::Pod;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// The allocator is quick enough below this many words.
const SMALL: usize = 1 << 10;

/// The most words, and the most buffers, that are kept. Beside large messages there is room for an exchange of
/// them with two neighbours, unless they are huge.
const KEPT_WORDS: usize = 4 << 20;
const KEPT_LARGE: usize = 5;
const HUGE: usize = 64 << 20;
const KEPT_BUFFERS: usize = 64;

/// From this many words on, memory is whole pages of any system, so that it can be pinned.
const PINNABLE: usize = 32 << 10;
const PAGE_WORDS: usize = 8 << 10;

static SPARE: Mutex<Vec<Block>> = Mutex::new(Vec::new());

/// The memory of a message buffer.
#[derive(Debug, Default)]
struct Block {
    /// It ends before the words do.
    pin: Option<Pin>,
    words: Vec<u64>,
    used: Range<usize>,
}

impl Block {
    fn new(len: usize) -> Self {
        if len < PINNABLE {
            return Self { pin: None, words: vec![0; len], used: 0..len };
        }
        let len = len.next_multiple_of(PAGE_WORDS);
        let words = vec![0; len + PAGE_WORDS];
        let start = (words.as_ptr().addr() / 8).wrapping_neg() % PAGE_WORDS;
        Self { pin: None, words, used: start..start + len }
    }

    fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words[self.used.clone()])
    }
}

/// The bytes of one message.
#[derive(Debug)]
pub struct MessageBuffer {
    block: Block,
    len: usize,
}

impl MessageBuffer {
    /// Room for so many values, which holds whatever an earlier message left.
    pub fn with_room<T: Pod>(count: usize) -> Self {
        let len = count * size_of::<T>();
        let words = len.div_ceil(8);
        let spare = (words >= SMALL).then(|| {
            let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
            let fitting = (0..spare.len()).rev().filter(|&index| spare[index].used.len() >= words);
            fitting.min_by_key(|&index| spare[index].used.len()).map(|index| spare.remove(index))
        });
        // With some room to spare, a buffer also serves the next message of a kind whose size wavers.
        Self { block: spare.flatten().unwrap_or_else(|| Block::new(words + words / 8)), len }
    }

    /// A copy of some values.
    pub fn of<T: Pod>(values: &[T]) -> Self {
        let mut buffer = Self::with_room::<T>(values.len());
        buffer.values_mut().copy_from_slice(values);
        buffer
    }

    /// The content, as the type that it was made for.
    pub fn values<T: Pod>(&self) -> &[T] {
        let Block { words, used, .. } = &self.block;
        bytemuck::cast_slice(&bytemuck::cast_slice::<u64, u8>(&words[used.clone()])[..self.len])
    }

    /// The same, to fill it.
    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.block.bytes()[..self.len])
    }

    /// The bytes, pinned for a GPU if they are many and their memory will be used again.
    pub(super) fn pinned(&mut self, gpu: &Gpu) -> &mut [u8] {
        if self.block.pin.is_none() && (PINNABLE..=HUGE).contains(&self.block.used.len()) {
            // SAFETY: a block of this size is whole pages, and it drops its pin first.
            self.block.pin = unsafe { gpu.pin(self.block.bytes()) };
        }
        self.values_mut()
    }
}

impl Drop for MessageBuffer {
    fn drop(&mut self) {
        if !(SMALL..=HUGE).contains(&self.block.used.len()) {
            return;
        }
        let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
        spare.push(std::mem::take(&mut self.block));
        // Pinning is slow, so pinned blocks go only if there are too many.
        let words = |block: &Block| if block.pin.is_some() { 0 } else { block.used.len() };
        let most = spare
            .iter()
            .rev()
            .take(KEPT_LARGE)
            .map(|block| KEPT_LARGE * words(block))
            .fold(KEPT_WORDS, usize::max);
        while spare.iter().map(words).sum::<usize>() > most {
            let oldest = spare.iter().take_while(|block| block.pin.is_some()).count();
            spare.remove(oldest);
        }
        if spare.len() > KEPT_BUFFERS {
            spare.remove(0);
        }
    }
}

//! Memory between guard pages.

/// Wide enough that an access which misses by some rows of a field still lands in it.
const GUARD_BYTES: usize = 1 << 20;

/// A multiple of any system's page size.
const PAGE_BYTES: usize = 64 << 10;

/// How much before the start is watched. Only one end can touch its guard.
const MARGIN_BYTES: usize = 512;

/// A byte that makes a NaN of any floating-point type, and -1 of any integer.
pub const POISON: u8 = 0xff;

/// Bytes that start at a multiple of 16 and end within 16 of a guard, with poison on both sides.
#[derive(Debug)]
pub struct Guarded {
    mapping: usize,
    usable: usize,
    len: usize,
}

impl Guarded {
    /// `None` if the system has no room. The pages cost memory only once they are touched.
    pub fn new(len: usize) -> Option<Self> {
        let usable = (len + 16 + MARGIN_BYTES).next_multiple_of(PAGE_BYTES);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the mapping is new, and the opened part lies inside it.
        unsafe {
            let mapping =
                libc::mmap(std::ptr::null_mut(), usable + 2 * GUARD_BYTES, libc::PROT_NONE, flags, -1, 0);
            if mapping == libc::MAP_FAILED {
                return None;
            }
            let memory = Self { mapping: mapping.expose_provenance(), usable, len };
            if libc::mprotect(mapping.add(GUARD_BYTES), usable, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return None;
            }
            memory.poison_margins();
            Some(memory)
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn start(&self) -> usize {
        self.guard() - self.len.next_multiple_of(16)
    }

    /// Where the upper guard starts.
    pub fn guard(&self) -> usize {
        self.mapping + GUARD_BYTES + self.usable
    }

    /// Whether `address` is in this memory or its guards.
    pub fn surrounds(&self, address: usize) -> bool {
        (self.mapping..self.guard() + GUARD_BYTES).contains(&address)
    }

    /// The address of a byte just outside that has been written to, if there is one.
    pub fn damage(&self) -> Option<usize> {
        self.margins().into_iter().find_map(|(start, len)| {
            // SAFETY: the margins are mapped, and only a kernel that is at fault writes to them.
            let margin = unsafe { std::slice::from_raw_parts(at(start), len) };
            let whole = margin == &[POISON; MARGIN_BYTES][..len];
            if whole { None } else { Some(start + margin.iter().position(|&byte| byte != POISON)?) }
        })
    }

    /// Undoes any [`damage`](Self::damage).
    pub fn poison_margins(&self) {
        for (start, len) in self.margins() {
            // SAFETY: the margins are mapped, and hold nobody's data.
            unsafe { at(start).write_bytes(POISON, len) };
        }
    }

    fn margins(&self) -> [(usize, usize); 2] {
        let end = self.start() + self.len;
        [(self.start() - MARGIN_BYTES, MARGIN_BYTES), (end, self.guard() - end)]
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: `self` owns exactly this mapping.
        unsafe { libc::munmap(at(self.mapping).cast(), self.usable + 2 * GUARD_BYTES) };
    }
}

/// The pointer for an address within a [`Guarded`].
pub fn at(address: usize) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address)
}

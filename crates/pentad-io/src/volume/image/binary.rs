//! The bytes of an array in VTK's XML format: raw or in base64, whole or in packed blocks, behind their sizes.

use base64::Engine;
use std::io::{self, Read};

/// The digits of base64 that are decoded at once.
const DIGITS: usize = 1 << 13;

/// The largest dictionary of LZMA's levels is a quarter of this.
const LZMA_MEMORY_KIB: u32 = 256 << 10;

#[derive(Clone, Copy)]
pub(super) enum Compressor {
    Zlib,
    Lz4,
    Lzma,
}

impl Compressor {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "vtkZLibDataCompressor" => Some(Self::Zlib),
            "vtkLZ4DataCompressor" => Some(Self::Lz4),
            "vtkLZMADataCompressor" => Some(Self::Lzma),
            _ => None,
        }
    }

    /// Unpacks a block, which must just fill `out`.
    fn unpack(self, packed: &[u8], out: &mut [u8]) -> io::Result<()> {
        // The read at the end compares the block's checksum.
        let mut fill = |reader: &mut dyn Read| {
            reader.read_exact(out)?;
            Ok::<_, io::Error>(reader.read(&mut [0])? == 0)
        };
        let fits = match self {
            Self::Zlib => fill(&mut flate2::bufread::ZlibDecoder::new(packed))?,
            Self::Lzma => fill(&mut lzma_rust2::XzReader::new_mem_limit(packed, false, LZMA_MEMORY_KIB))?,
            Self::Lz4 => {
                lz4_flex::block::decompress_into(packed, out).map_err(io::Error::other)? == out.len()
            }
        };
        if fits { Ok(()) } else { Err(io::Error::other("a block is not as long as its header says")) }
    }
}

/// How a file stores its binary arrays.
#[derive(Clone, Copy)]
pub(super) struct Storage {
    pub big_endian: bool,
    /// The bytes of each size in a header.
    pub size_bytes: usize,
    pub compressor: Option<Compressor>,
}

impl Storage {
    /// Fills `out` with the bytes of the array that a stream begins with, which must be just so many.
    pub fn read(self, stream: &mut dyn Read, out: &mut [u8]) -> io::Result<()> {
        let require_length = |length: u64| match length == out.len() as u64 {
            true => Ok(()),
            false => Err(io::Error::other(format!("it has {length} bytes, and not {}", out.len()))),
        };
        let Some(compressor) = self.compressor else {
            require_length(self.size(stream)?)?;
            return stream.read_exact(out);
        };
        let [blocks, each, last] = [self.size(stream)?, self.size(stream)?, self.size(stream)?];
        let whole_blocks = blocks.saturating_sub(u64::from(last > 0));
        require_length(whole_blocks.saturating_mul(each).saturating_add(last))?;
        let sizes = (0..blocks).map(|_| self.size(stream)).collect::<io::Result<Vec<_>>>()?;
        let (mut rest, mut packed) = (out, Vec::new());
        for (block, size) in (0..).zip(sizes) {
            packed.clear();
            if (stream.take(size).read_to_end(&mut packed)? as u64) < size {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let length = if block < whole_blocks { each } else { last };
            let out = rest.split_off_mut(..length as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
            compressor.unpack(&packed, out)?;
        }
        if rest.is_empty() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn size(self, stream: &mut dyn Read) -> io::Result<u64> {
        let mut bytes = [0; 8];
        stream.read_exact(&mut bytes[..self.size_bytes])?;
        if self.big_endian {
            bytes[..self.size_bytes].reverse();
        }
        Ok(u64::from_le_bytes(bytes))
    }
}

/// The bytes in base64 that may be broken into lines, and in which VTK pads each part by itself.
pub(super) struct Base64<'a> {
    text: &'a [u8],
    digits: Vec<u8>,
    decoded: io::Cursor<Vec<u8>>,
}

impl<'a> Base64<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, digits: Vec::new(), decoded: io::Cursor::default() }
    }

    /// Decodes some more digits, as far as the end of a part or the next tag.
    fn decode(&mut self) -> io::Result<()> {
        self.digits.clear();
        while self.digits.len() < DIGITS
            && !(self.digits.ends_with(b"=") && self.digits.len().is_multiple_of(4))
        {
            self.text = self.text.trim_ascii_start();
            let ahead = &self.text[..self.text.len().min(DIGITS - self.digits.len())];
            let run = match ahead.iter().position(|&byte| byte <= b' ' || byte == b'<' || byte == b'=') {
                Some(at) => &ahead[..at + usize::from(ahead[at] == b'=')],
                None => ahead,
            };
            if run.is_empty() {
                break;
            }
            self.digits.extend_from_slice(run);
            self.text = &self.text[run.len()..];
        }
        self.decoded.set_position(0);
        self.decoded.get_mut().clear();
        base64::prelude::BASE64_STANDARD
            .decode_vec(&self.digits, self.decoded.get_mut())
            .map_err(|_| io::Error::other("it is not base64"))
    }
}

impl Read for Base64<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.decoded.position() == self.decoded.get_ref().len() as u64 {
            self.decode()?;
        }
        self.decoded.read(out)
    }
}

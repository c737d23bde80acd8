//! Moves the numbers of lists of sites between fields and the host, or messages.

use super::arguments::Transfer;
use super::{Card, Staging};
use crate::field::{Element, Field, Format};
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, ConstPointer, Pointer};

/// The first so many sites of a list, and their values: numbers of some size, for one site after another.
struct Listed<'a> {
    sites: &'a Buffer<u32>,
    count: usize,
    values: &'a Buffer<u8>,
    value_bytes: usize,
}

impl<'a> Listed<'a> {
    /// A message, which holds numbers as the fields do.
    fn message(fields: &[Field], sites: &'a Buffer<u32>, values: &'a Buffer<u8>) -> Self {
        Self { sites, count: sites.len(), values, value_bytes: fields[0].format.element.bytes() }
    }
}

impl Card {
    /// Moves numbers into some fields of one format, or out of them.
    fn transfer(&self, fields: &[Field], listed: &Listed<'_>, is_writing: bool) -> Result<()> {
        let (Format { width, element, is_half }, &Listed { sites, count, values, value_bytes }) =
            (fields[0].format, listed);
        assert_ne!(element, Element::Fixed, "only programs convert 16-bit numbers");
        assert!(count <= sites.len() && count * fields.len() * width * value_bytes <= values.len());
        for (index, field) in fields.iter().enumerate() {
            let job = Transfer {
                field: Pointer::at(field.address()),
                sites: ConstPointer::to(sites),
                values: Pointer::at(values.address() + (index * width * value_bytes) as u64),
                extent: self.lattice.local.map(|extent| extent as i32),
                count: count as i32,
                stride: (fields.len() * width) as i32,
                width: width as i32,
                bytes: element.bytes() as i32,
                is_half: is_half.into(),
                is_writing: is_writing.into(),
                value_bytes: value_bytes as i32,
                unused: 0,
            };
            // SAFETY: the sites lie in the box, and the buffers have room for all their numbers.
            unsafe { self.transfer.launch([(count * width).div_ceil(256), 1, 1], 256, &[Arg::value(&job)])? };
        }
        Ok(())
    }

    /// Some sites, with the staging buffer for their values as `f64`.
    fn stage<'a>(&self, staging: &'a mut Staging, sites: &[u32]) -> Result<Listed<'a>> {
        self.reserve(&mut staging.sites, sites.len())?;
        staging.sites.write(0, sites)?;
        Ok(Listed { sites: &staging.sites, count: sites.len(), values: &staging.values, value_bytes: 8 })
    }

    /// See [`Engine::write`](crate::engine::Engine::write).
    pub fn write(&self, fields: &mut [Field], sites: &[u32], values: &[f64]) -> Result<()> {
        let staging = &mut *self.staging();
        self.reserve(&mut staging.values, size_of_val(values))?;
        staging.values.write(0, bytemuck::cast_slice(values))?;
        self.transfer(fields, &self.stage(staging, sites)?, true)
    }

    /// See [`Engine::read`](crate::engine::Engine::read).
    pub fn read(&self, fields: &[Field], sites: &[u32], values: &mut [f64]) -> Result<()> {
        let staging = &mut *self.staging();
        self.reserve(&mut staging.values, size_of_val(values))?;
        self.transfer(fields, &self.stage(staging, sites)?, false)?;
        staging.values.read(0, bytemuck::cast_slice_mut(values))
    }

    /// Queues the copy of some sites' numbers into a message.
    pub fn pack(&self, fields: &[Field], sites: &Buffer<u32>, message: &Buffer<u8>) -> Result<()> {
        self.transfer(fields, &Listed::message(fields, sites, message), false)
    }

    /// The reverse of [`pack`](Self::pack).
    pub fn unpack(&self, fields: &mut [Field], sites: &Buffer<u32>, message: &Buffer<u8>) -> Result<()> {
        self.transfer(fields, &Listed::message(fields, sites, message), true)
    }

    /// Queues the copy of some sites' numbers to other sites.
    pub fn copy(&self, fields: &mut [Field], from: &Buffer<u32>, to: &Buffer<u32>) -> Result<()> {
        let message = &mut self.staging().values;
        self.reserve(message, from.len() * fields.len() * fields[0].format.bytes())?;
        self.pack(fields, from, message)?;
        self.unpack(fields, to, message)
    }
}

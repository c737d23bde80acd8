//! Large arrays on the host.

use crate::report::binary_size;
use crate::{Error, Result};
use memmap2::MmapMut;

/// Zeros on the host, aligned to a page, in huge pages where the system has them.
pub fn pages(bytes: usize) -> Result<MmapMut> {
    let memory = MmapMut::map_anon(bytes).map_err(|cause| {
        Error::failure(format!("cannot allocate {} for an array: {cause}", binary_size(bytes as u64)))
            .with_remedy("make the case smaller, or raise the limit on memory")
    })?;
    // A pass touches hundreds of rows or planes at once. Without huge pages it is only slower.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Ok(memory)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn memory_that_cannot_be_had_is_a_failure_with_its_size_and_a_cure() {
        let error = pages(1 << 62).unwrap_err();
        assert!(error.kind() == ErrorKind::Failure && error.remedy().is_some(), "{error:?}");
        assert!(error.message().contains(&binary_size(1 << 62)), "{error}");
    }
}

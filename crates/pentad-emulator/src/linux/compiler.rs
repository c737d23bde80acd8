//! Turns a CUDA source into a shared library with an entry for each kernel.

use pentad_core::cache::fingerprint;
use pentad_core::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The checks of alignment and array bounds trap, which `fault` turns into an error.
const FLAGS: &str = "-std=c++17 -O1 -pipe -fPIC -ffp-contract=off -fno-math-errno -fno-strict-aliasing \
    -fno-exceptions -fno-rtti -fvisibility=hidden -fno-gnu-unique -fmax-errors=8 -w \
    -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error";

/// What precedes a kernel's name in the symbol of its entry.
pub const ENTRY_PREFIX: &str = "pentad_entry_";

/// The path of the library for a source that already has its prelude, built now or by an earlier test.
pub fn build(name: &str, source: &str) -> Result<PathBuf> {
    let source = format!("#line 1 \"cuda.h\"\n{}#line 1 \"prelude.cuh\"\n{source}", include_str!("cuda.h"));
    let flags = format!("{FLAGS} {}", hardware_flags());
    let folder = folder();
    let key = [include_str!("compiler.rs"), std::env::consts::ARCH, &flags, &source].concat();
    let library = folder.join(fingerprint(&key)).with_extension("so");
    if library.exists() {
        return Ok(library);
    }

    let failed = |cause| Error::file("build in", &folder, &cause);
    std::fs::create_dir_all(&folder).map_err(failed)?;
    let scratch = tempfile::tempdir_in(&folder).map_err(failed)?;
    let gxx = |text: &str, options: &str| {
        std::fs::write(scratch.path().join("module.cpp"), text).map_err(failed)?;
        run_gxx(name, scratch.path(), &format!("{flags} module.cpp {options}"))
    };
    let entries: String = kernels(&gxx(&source, "-E -P")?).iter().map(Kernel::entry).collect();
    let source = format!("#define __global__\n#define __launch_bounds__(...)\n{source}{entries}");
    gxx(&source, "-shared -Wl,-z,defs -Wl,--as-needed -o module.so")?;
    // Other processes see the library whole or not at all.
    std::fs::rename(scratch.path().join("module.so"), &library).map_err(failed)?;
    Ok(library)
}

fn hardware_flags() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        return "-mfma";
    }
    ""
}

/// A folder in the target folder that the running test was built in.
fn folder() -> PathBuf {
    let test = std::env::current_exe().unwrap_or_default();
    let target = test.ancestors().find(|folder| folder.join("CACHEDIR.TAG").exists());
    target.unwrap_or(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../target"))).join("emulator")
}

fn run_gxx(name: &str, folder: &Path, options: &str) -> Result<String> {
    let output = Command::new("g++").args(options.split_whitespace()).current_dir(folder).output();
    let output = output.map_err(|cause| {
        Error::failure(format!("the emulator cannot start g++: {cause}"))
            .with_remedy("install it, as with `apt-get install g++`")
    })?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(Error::failure(format!("g++ cannot compile `{name}`:\n{log}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[derive(Debug, PartialEq)]
struct Kernel<'a> {
    name: &'a str,
    /// The arguments of its `__launch_bounds__`.
    bounds: Option<&'a str>,
}

impl Kernel<'_> {
    fn entry(&self) -> String {
        let (name, bounds) = (self.name, self.bounds.map(|bounds| format!(", {bounds}")).unwrap_or_default());
        format!(
            "extern \"C\" __attribute__((visibility(\"default\"))) const emulator::Entry \
             {ENTRY_PREFIX}{name} = emulator::describe<{name}>({name}{bounds});\n"
        )
    }
}

/// The kernels that a preprocessed source defines.
fn kernels(text: &str) -> Vec<Kernel<'_>> {
    let heads = text.match_indices("__global__").filter_map(|(at, _)| {
        let start = text[..at].rfind([';', '{', '}']).map_or(0, |before| before + 1);
        let end = at + text[at..].find([';', '{'])?;
        text[end..].starts_with('{').then(|| &text[start..end])
    });
    heads.filter_map(kernel).collect()
}

/// Reads the head of a definition: the name is the first word with brackets that is not an attribute.
fn kernel(mut head: &str) -> Option<Kernel<'_>> {
    let mut bounds = None;
    loop {
        let (before, rest) = head.split_once('(')?;
        let mut words = before.trim_end().rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let word = words.next()?;
        if words.any(|word| word == "template") {
            return None;
        }
        let mut depth = 1;
        let close = rest.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        })?;
        match word {
            "__launch_bounds__" => bounds = Some(&rest[..close]),
            "__attribute__" => {}
            name => return Some(Kernel { name, bounds }),
        }
        head = &rest[close + 1..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_are_found_wherever_their_attributes_stand() {
        let text = r#"int helper(int) { return 0; }
            extern "C" __global__ void plain(int*);
            extern "C" __global__ void plain (int* p) { }
            extern "C" __global__ void __launch_bounds__((N + 1) * 32, 2) after(float x) {}
            extern "C" { __launch_bounds__(64) __global__ void
            before() {} }
            template <int n> __global__ void generic() {}"#;
        let expected = [("plain", None), ("after", Some("(N + 1) * 32, 2")), ("before", Some("64"))];
        assert_eq!(kernels(text), expected.map(|(name, bounds)| Kernel { name, bounds }));
    }
}

//! The attribute of tests that need the emulator. A test that looked for itself could only pass or fail.

use proc_macro::TokenStream;
use std::env;

/// `#[test]`, for a test that is reported as ignored on a system that lacks what the emulator needs.
#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let path = env::var_os("PATH").unwrap_or_default();
    let has_gxx = env::split_paths(&path).any(|folder| folder.join("g++").is_file());
    let attributes = format!(
        r#"#[test]
        #[cfg_attr(
            not(all({has_gxx}, target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
            ignore = "needs Linux and g++"
        )]"#
    );
    attributes.parse::<TokenStream>().expect("the attributes are Rust").into_iter().chain(function).collect()
}

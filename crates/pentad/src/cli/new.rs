//! `pentad new`.

use super::Exit;
use crate::solvers::CATALOGS;
use crate::suggest::suggestion;
use pentad_core::report::Fact;
use pentad_core::{Error, Result};
use pentad_io::console::{aligned, say};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The example, which is written to NAME.toml; without one, the examples are listed
    name: Option<String>,
    /// Replace a different file of that name
    #[arg(long, requires = "name")]
    force: bool,
}

pub(super) fn new(arguments: &Arguments) -> Result<Exit> {
    let examples: Vec<_> = CATALOGS.iter().flat_map(|catalog| catalog.examples).collect();
    let Some(name) = &arguments.name else {
        let list: Vec<_> = examples.iter().map(|example| Fact::new(example.name, example.summary)).collect();
        say(aligned(&list))?;
        return Ok(Exit::Done);
    };

    let name = name.strip_suffix(".toml").unwrap_or(name);
    let Some(example) = examples.iter().find(|example| example.name.eq_ignore_ascii_case(name)) else {
        let names: Vec<_> = examples.iter().map(|example| example.name).collect();
        return Err(
            Error::input(format!("there is no example `{name}`")).with_remedy(suggestion(name, &names))
        );
    };
    let path = PathBuf::from(format!("{}.toml", example.name));
    let is_unchanged = || std::fs::read(&path).is_ok_and(|text| text == example.text.as_bytes());
    if path.exists() && !arguments.force && !is_unchanged() {
        return Err(Error::input(format!("{} exists, and differs from the example", path.display()))
            .with_remedy("move it, or give --force to replace it"));
    }
    pentad_io::atomic::write(&path, example.text)?;
    say(format_args!("Wrote {0}; run it with `pentad run {0}`", path.display()))?;
    Ok(Exit::Done)
}

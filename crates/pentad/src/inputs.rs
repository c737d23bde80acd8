//! The files that a case reads, which no run may remove or replace.

use crate::job::Job;
use crate::saved;
use serde_json::Value as Json;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The key that names each file, by the file's canonical path.
#[derive(Default)]
pub struct Inputs(HashMap<PathBuf, String>);

impl Inputs {
    pub fn of(job: &Job) -> Self {
        let mut inputs = Self::default();
        job.plan.tables().into_iter().for_each(|plan| inputs.find(plan.outline().name, &plan.settings()));
        if let Some(from) = &job.settings.run.from {
            inputs.add("run.from", &saved::manifest(from));
        }
        inputs
    }

    /// Filled-in settings have every path absolute, which tells paths and patterns from other text.
    fn find(&mut self, key: &str, settings: &Json) {
        match settings {
            Json::String(text) if Path::new(text).is_absolute() => {
                let matches = glob::glob(text).into_iter().flatten().flatten();
                matches.chain([text.into()]).for_each(|path| self.add(key, &path));
            }
            Json::Array(entries) => entries.iter().for_each(|entry| self.find(key, entry)),
            Json::Object(table) => {
                table.iter().for_each(|(name, entry)| self.find(&format!("{key}.{name}"), entry))
            }
            _ => {}
        }
    }

    fn add(&mut self, key: &str, path: &Path) {
        self.0.extend(path.canonicalize().map(|path| (path, key.into())));
    }

    pub fn join(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The key that names this file, under whichever of its paths.
    pub fn key_of(&self, path: &Path) -> Option<&str> {
        self.0.get(&path.canonicalize().ok()?).map(String::as_str)
    }
}

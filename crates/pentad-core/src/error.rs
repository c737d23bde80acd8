//! Errors and warnings that name their cause and their cure, and assumptions that name their key.

use serde::Serialize;
use std::fmt;
use std::path::Path;

/// The result of anything in Pentad that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose move it is after an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The settings or an input file are wrong, and no work was done.
    Input,
    /// The work was started and failed: it diverged, or a device or a disk let it down.
    Failure,
}

/// What went wrong, at which setting, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    key: Option<String>,
    message: String,
    remedy: Option<String>,
}

impl Error {
    /// An error in the settings or in an input file.
    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message.into())
    }

    /// A failure of work that was under way.
    pub fn failure(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failure, message.into())
    }

    /// A failure to `verb` the file at `path`, such as "write".
    pub fn file(verb: &str, path: &Path, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind::{
            FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull,
        };
        let error = Self::failure(format!("cannot {verb} {}: {cause}", path.display()));
        match cause.kind() {
            StorageFull | QuotaExceeded => error.with_remedy("the disk is full: free some space"),
            FileTooLarge => {
                error.with_remedy("raise the limit on a file's size (ulimit -f), or use another disk")
            }
            PermissionDenied | ReadOnlyFilesystem => {
                error.with_remedy("check the permissions, or choose another place")
            }
            _ => error,
        }
    }

    fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, key: None, message, remedy: None }
    }

    /// Blames the setting with this dotted key, such as `fluid.omega`.
    #[must_use]
    pub fn at(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Adds what the user can do about it.
    #[must_use]
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// Changes the kind, for a failure that turns out to be the input's fault or the reverse.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Whether the input was wrong or the work failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The dotted key of the setting at fault, if one is.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.remedy.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(key) = &self.key {
            write!(f, "{key}: ")?;
        }
        f.write_str(&self.message)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}

impl std::error::Error for Error {}

/// A setting that is allowed but probably unwise, or the reason why a result is missing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// The dotted key of the setting.
    pub key: String,
    /// The risk, and how to avoid it.
    pub message: String,
}

impl Warning {
    /// A warning about the setting with this dotted key.
    pub fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into() }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.key, self.message)
    }
}

/// A choice that changes the physics, and that Pentad made because neither the case nor its files did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Assumption {
    /// The dotted key of the setting that would settle it.
    pub key: String,
    /// What was chosen.
    pub message: String,
}

impl Assumption {
    /// An assumption in place of the setting with this dotted key.
    pub fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into() }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.key, self.message)
    }
}

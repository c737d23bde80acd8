//! The files of a stack, in the order of their numbers.

use glob::Pattern;
use pentad_core::{Error, Result};
use std::path::{Path, PathBuf};

/// The extensions of a folder's slices.
const EXTENSIONS: [&str; 3] = ["tif", "tiff", "png"];

/// The pattern in a path's last part, unless a file has that very name.
pub(super) fn pattern(path: &Path) -> Option<Pattern> {
    let name = path.file_name()?.to_str().filter(|name| name.contains(['*', '?', '[']) && !path.exists())?;
    Pattern::new(name).ok()
}

/// A file's name, cut at its runs of digits.
struct Slice {
    name: String,
    /// The name in lower case, with `*` for each number.
    series: String,
    numbers: Vec<u128>,
    path: PathBuf,
}

impl Slice {
    fn new(path: PathBuf) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (mut series, mut numbers) = (String::new(), Vec::new());
        for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let text = String::from_utf8_lossy(run);
            if run[0].is_ascii_digit() {
                series.push('*');
                numbers.push(text.parse().unwrap_or(u128::MAX));
            } else {
                series += &text.to_lowercase();
            }
        }
        Self { name, series, numbers, path }
    }
}

/// The images of a folder, the files that match a pattern, or else the file itself. Hidden files are left out.
pub(super) fn list(path: &Path) -> Result<Vec<PathBuf>> {
    let pattern = pattern(path);
    let folder = match path.parent().filter(|_| pattern.is_some()) {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        Some(parent) => parent,
        None if path.is_dir() => path,
        None => return Ok(vec![path.into()]),
    };
    let is_wanted = |slice: &Slice| match &pattern {
        _ if slice.name.starts_with('.') || slice.path.is_dir() => false,
        Some(pattern) => pattern.matches(&slice.name),
        None => slice.series.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension)),
    };
    let mut slices: Vec<_> = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(Slice::new(entry?.path()))).collect())
        .map_err(|cause| {
            Error::input(cause.to_string()).with_remedy("check the folder and its permissions")
        })?;
    slices.retain(is_wanted);
    if slices.is_empty() {
        let cause =
            if pattern.is_some() { "no file matches it" } else { "it holds no .tif, .tiff or .png file" };
        return Err(Error::input(cause)
            .with_remedy("give the folder of the slices, or a pattern such as \"scan/slice_*.tif\""));
    }
    slices.sort_by(|a, b| (&a.numbers, &a.name).cmp(&(&b.numbers, &b.name)));
    require_series(&slices)?;
    Ok(slices.into_iter().map(|slice| slice.path).collect())
}

/// Fails unless the sorted names differ in just one number, which rises in equal steps.
fn require_series(slices: &[Slice]) -> Result<()> {
    let [first, second, ..] = slices else { return Ok(()) };
    let differs = |slice: &Slice, place: usize| slice.numbers.get(place) != first.numbers.get(place);
    let place = (0..first.numbers.len()).rfind(|&place| differs(second, place));
    let is_stray = |slice: &&Slice| {
        slice.series != first.series
            || slice.numbers.len() != first.numbers.len()
            || (0..first.numbers.len()).any(|other| Some(other) != place && differs(slice, other))
    };
    let stray = slices.iter().find(is_stray);
    let (None, Some(place)) = (stray, place) else {
        let other = stray.unwrap_or(second);
        return Err(Error::input(format!(
            "{} and {} are not slices of one numbered series",
            first.name, other.name
        ))
        .with_remedy("give a pattern that matches only the slices, such as \"scan/slice_*.tif\""));
    };
    let step = |pair: &[Slice]| pair[1].numbers[place] - pair[0].numbers[place];
    let least = slices.windows(2).map(step).min().unwrap_or(1);
    match slices.windows(2).find(|pair| step(pair) == 0 || least > 0 && step(pair) != least) {
        None => Ok(()),
        Some(pair) => {
            let fault = if least == 0 { "have the same number" } else { "have a gap between their numbers" };
            Err(Error::input(format!("{} and {} {fault}", pair[0].name, pair[1].name))
                .with_remedy("give each slice once, with none missing"))
        }
    }
}

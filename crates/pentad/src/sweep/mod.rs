//! One case run for several values of some keys, each in a folder of its own.

mod earlier;
mod gather;

use crate::case::Case;
use crate::inputs::Inputs;
use crate::run::{Existing, Folder, RunOptions, Status, check, folder, run_on};
use crate::saved;
use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};
use pentad_io::console::note;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Instant;

/// The most runs of a sweep.
const MOST_POINTS: usize = 10_000;

/// The longest name of a point's folder that is spelled out.
const LONGEST_NAME: usize = 120;

/// A key and its values, as they are given to `--set`.
#[derive(Clone, Debug)]
pub struct Axis {
    pub key: String,
    pub values: Vec<String>,
}

impl std::str::FromStr for Axis {
    type Err = String;

    /// Commas part the values, except inside brackets and quotes.
    fn from_str(text: &str) -> Result<Self, String> {
        let (key, list) = text.split_once('=').ok_or("write KEY=V1,V2, such as fluid.omega=1.6,1.8")?;
        let (mut depth, mut quote) = (0, None);
        let is_separator = |character: char| {
            match (quote, character) {
                (Some(open), _) => quote = quote.filter(|_| character != open),
                (None, '"' | '\'') => quote = Some(character),
                (None, '[' | '{' | '(') => depth += 1,
                (None, ']' | '}' | ')') => depth -= 1,
                _ => {}
            }
            character == ',' && depth == 0 && quote.is_none()
        };
        let values: Vec<String> = list.split(is_separator).map(|value| value.trim().into()).collect();
        let mut seen = HashSet::new();
        match values.iter().position(|value| value.is_empty() || !seen.insert(value.to_ascii_lowercase())) {
            Some(index) => Err(format!("value {} is empty or stands twice", index + 1)),
            None => Ok(Self { key: key.trim().into(), values }),
        }
    }
}

/// One run of a sweep.
pub struct Point {
    /// The value of each axis.
    values: Vec<String>,
    /// Its folder's name, which depends on its values alone.
    name: String,
    pub case: Case,
}

impl Point {
    fn new(case: &Case, axes: &[Axis], values: Vec<String>) -> Result<Self> {
        let (mut case, mut settings) = (case.clone(), Vec::new());
        for (Axis { key, .. }, value) in axes.iter().zip(&values) {
            case.set(key, value)?;
            settings.push(format!("{key}={value}"));
        }
        case.name = format!("{}, {}", case.name, settings.join(", "));
        Ok(Self { values, name: folder_name(&settings.join(",")), case })
    }
}

/// `text` in characters that every file system takes. Different texts stay different.
fn folder_name(text: &str) -> String {
    let spell = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"=,.-+_[]()".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    let name: String = text.bytes().map(spell).collect();
    if name.len() <= LONGEST_NAME && !name.ends_with('.') {
        return name;
    }
    let digest = pentad_core::cache::fingerprint(text);
    format!("{}~{}", &name[..name.len().min(LONGEST_NAME - 17)], &digest[..16])
}

/// Every combination of the values, with the first axis fastest.
pub fn points(case: &Case, axes: &[Axis]) -> Result<Vec<Point>> {
    let count = axes.iter().fold(1, |count: usize, axis| count.saturating_mul(axis.values.len()));
    if count > MOST_POINTS {
        return Err(Error::input(format!("the sweep has more than the limit of {MOST_POINTS} runs"))
            .with_remedy("give fewer values"));
    }
    if let Some((_, axis)) =
        axes.iter().enumerate().find(|(index, axis)| axes[..*index].iter().any(|other| other.key == axis.key))
    {
        return Err(
            Error::input(format!("{} is swept twice", axis.key)).with_remedy("join its values in one list")
        );
    }
    let point = |mut number: usize| {
        let value = |Axis { values, .. }: &Axis| {
            let index = number % values.len();
            number /= values.len();
            values[index].clone()
        };
        Point::new(case, axes, axes.iter().map(value).collect())
    };
    (0..count).map(point).collect()
}

/// What came of a sweep.
pub struct Swept {
    pub failed: usize,
    /// The runs that a signal or the clock has left unfinished.
    pub left: usize,
    /// Whether one was stopped without a checkpoint.
    pub has_lost_steps: bool,
    pub report: PathBuf,
}

/// Runs the points one after another, and gathers their summaries. `begin` is told which is being worked on, so
/// that an error can be shown in its case.
///
/// Nothing runs unless all can. A run that fails on the way does not hold up the others, except under MPI.
pub fn run<'a>(
    ranks: &Communicator,
    (case, axes, points): (&Case, &[Axis], &'a [Point]),
    options: &RunOptions,
    begin: &mut dyn FnMut(&'a Point),
) -> Result<Swept> {
    let (began, mut top) = (Instant::now(), Folder::new(&options.out));
    ranks.on_root(|| top.lock_if_used())?;
    let is_single = top.has_results()? && top.join(folder::CASE).exists();
    if is_single && options.existing != Existing::Replace {
        return Err(Error::input(format!("{} holds the results of a single run", top.path().display()))
            .with_remedy("give --force to replace them, or another folder with --out"));
    }
    let (mut inputs, mut done) = (Inputs::default(), Vec::new());
    for point in points {
        begin(point);
        let (own, summary) =
            check(ranks, &point.case, &RunOptions { out: top.join(&point.name), ..options.clone() })?;
        inputs.join(own);
        done.push(summary);
    }
    top.protect(&inputs, None)?;
    let mut unfinished = points.iter().zip(&done).filter(|(_, summary)| summary.is_none());
    unfinished.try_for_each(|(point, _)| Folder::new(&top.join(&point.name)).protect(&inputs, None))?;
    if top.has_results()? && options.existing == Existing::Refuse {
        return Err(top.is_taken());
    }
    options.has_no_state.store(false, Ordering::Relaxed);
    ranks.on_root(|| {
        top.claim()?;
        if is_single {
            top.remove_results()?
        } else {
            top.remove_ending()?
        }
        pentad_io::atomic::remove(&top.join(folder::CASE))?;
        // After an interruption, a resumed sweep must not find runs of the one that it replaces.
        points.iter().filter(|_| options.existing == Existing::Replace).try_for_each(|point| {
            let mut own = Folder::new(&top.join(&point.name));
            if own.has_results()? { own.claim().and_then(|()| own.remove_results()) } else { Ok(()) }
        })
    })?;

    let (mut summaries, mut swept) =
        (Vec::new(), Swept { failed: 0, left: 0, has_lost_steps: false, report: top.join(folder::REPORT) });
    for (number, (point, done)) in points.iter().zip(done).enumerate() {
        if let Some(summary) = done {
            summaries.push((summary, false));
            continue;
        }
        begin(point);
        let max_wall = options.max_wall.map(|wall| wall.saturating_sub(began.elapsed()));
        let own = RunOptions { out: top.join(&point.name), max_wall, ..options.clone() };
        let finished = saved::finished_summary(&own.out);
        // However short its time, a job begins one run, so that one which is requeued always gets on.
        let is_late =
            max_wall.is_some_and(|left| left.is_zero()) && summaries.iter().any(|&(_, is_new)| is_new);
        let mut stops = [u8::from(swept.left > 0 || is_late || options.stop.load(Ordering::Relaxed))];
        ranks.reduce(&mut stops, |_, a, b| a | b)?;
        if stops == [1] {
            swept.left += 1;
            summaries.push((finished.unwrap_or_default(), false));
            continue;
        }
        options.tell(format_args!("Run {} of {}: {}", number + 1, points.len(), point.case.name));
        let summary = match run_on(ranks, &point.case, &own) {
            Ok(outcome) => {
                swept.left += usize::from(outcome.status == Status::Stopped);
                swept.has_lost_steps |= outcome.has_lost_steps();
                outcome.summary
            }
            Err(error) if ranks.size() == 1 && error.kind() != pentad_core::ErrorKind::Input => {
                note(format_args!("error: {}: {error}", point.case.name));
                swept.failed += 1;
                serde_json::json!({ "run": { "status": "failed" } })
            }
            Err(error) => return Err(error),
        };
        let is_new = finished.is_none_or(|before| before["run"]["steps"] != summary["run"]["steps"]);
        summaries.push((summary, is_new));
    }
    ranks.on_root(|| {
        let is_resumed = options.existing == Existing::Resume;
        let earlier = if is_resumed { earlier::runs(case, axes, points, options)? } else { Vec::new() };
        let own = points.iter().zip(summaries.iter().map(|(summary, _)| summary));
        let (points, summaries): (Vec<_>, Vec<_>) =
            own.chain(earlier.iter().map(|(point, summary)| (point, summary))).unzip();
        gather::write(&top, &case.name, axes, &points, &summaries)
    })?;
    Ok(swept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_inside_a_value_do_not_part_it() {
        let axis: Axis = "a.b = [1, 2],{ c = 'x,]' }, max(t, 1)".parse().unwrap();
        assert_eq!(
            (&*axis.key, axis.values),
            ("a.b", ["[1, 2]", "{ c = 'x,]' }", "max(t, 1)"].map(String::from).into())
        );
        assert!(["a", "a=", "a=1,,2", "a=bgk,BGK"].iter().all(|text| text.parse::<Axis>().is_err()));
    }

    #[test]
    fn names_stay_in_their_folder_and_apart() {
        assert_eq!(folder_name("a=../é b"), "a=..%2F%C3%A9%20b");
        let [a, b] = ["1", "2"].map(|last| folder_name(&("x".repeat(200) + last)));
        assert!(a != b && a.len() == LONGEST_NAME);
    }
}

//! The configurations of a case, and their links as checked SU(3) matrices without phases.

use super::{duplicates, files};
use crate::algebra::complex::{Complex, inner, third_row};
use crate::field::MATRIX;
use crate::lattice::{Site, describe, phase, site_at, volume};
use crate::noise;
use crate::settings::{Generated, Qcd};
use pentad_core::cache::fingerprint;
use pentad_core::random::{Key, Purpose};
use pentad_core::solver::Stored;
use pentad_core::{Error, Result, Warning};
use pentad_io::gauge::{GaugeFile, SITE};
use pentad_io::value::ArraySource;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;

const KEY: &str = "qcd.file";

/// How far the determinant of a stored link may be from 1, if that link has passed as unitary.
const DETERMINANT: f64 = 3e-3;

/// The sites of the files that are checked in full before a run begins, beyond the first file. The others
/// are checked in their turn, so that a long list is not read twice.
const SITES_CHECKED_FIRST: usize = 1 << 22;

/// The most configurations that Pentad makes.
const MOST_GENERATED: usize = 1_000_000;

enum Origin {
    /// With the digest of its links, once they are verified.
    Stored(ArraySource, OnceLock<String>),
    Unit,
    Random(Key, Option<f64>),
}

/// One gauge field.
pub struct Configuration {
    /// What results call it.
    pub name: String,
    /// What tells it from others without reading it all, wherever its folder has moved to.
    pub stamp: String,
    /// The other files with the same links, which are not measured.
    pub copies: Vec<Configuration>,
    origin: Origin,
}

impl Configuration {
    /// The name up to its last number, which the configurations of one Markov chain share.
    pub fn stream(&self) -> &str {
        let is_digit = |letter: char| letter.is_ascii_digit();
        self.name[..self.name.rfind(is_digit).unwrap_or(0)].trim_end_matches(is_digit)
    }
}

/// Configurations with equal extents, in order.
pub struct Ensemble {
    /// The sites along x, y, z and t.
    pub extents: Site,
    /// Each once.
    pub configurations: Vec<Configuration>,
    /// How the first is stored.
    pub format: String,
    /// What is odd about the files.
    pub warnings: Vec<Warning>,
    phases_included: bool,
}

/// A configuration that is ready to be read.
pub struct Reader<'a> {
    ensemble: &'a Ensemble,
    configuration: &'a Configuration,
    file: Option<GaugeFile>,
    /// Words that depend on the links alone, to address the noise that is used on them.
    pub identity: [u32; 2],
}

fn check_extents(extents: Site) -> Result<Site> {
    if let Some(axis) = extents.iter().position(|&extent| extent == 0 || extent % 2 == 1) {
        let fault = if extents[axis] == 0 { "zero" } else { "odd" };
        let message =
            format!("the extent along {} is {fault} in {}", ["x", "y", "z", "t"][axis], describe(extents));
        return Err(Error::input(message).with_remedy("staggered quarks need even extents of 2 or more"));
    }
    if extents.iter().map(|&extent| extent as f64).product::<f64>() >= 2f64.powi(31) {
        return Err(Error::input(format!("{} is 2³¹ sites or more", describe(extents)))
            .with_remedy("use smaller extents"));
    }
    Ok(extents)
}

fn open(source: &ArraySource, name: &str) -> Result<GaugeFile> {
    match source {
        ArraySource::Path(path) if !path.to_string_lossy().starts_with('<') => GaugeFile::open(path),
        _ => GaugeFile::from_array(source.open_complex(Path::new(""))?, name),
    }
}

impl Ensemble {
    /// Reads the headers of the settings' files, and makes their paths absolute.
    pub fn new(settings: &mut Qcd, folder: &Path, seed: u64) -> Result<Self> {
        let extents =
            settings.extents.map(check_extents).transpose().map_err(|error| error.at("qcd.extents"))?;
        let phases_included = settings.phases_included;
        match (&mut settings.file, settings.links) {
            (Some(files), None) if !files.0.is_empty() => files::list(&mut files.0, folder)
                .and_then(|sources| Self::stored(sources, extents, phases_included))
                .map_err(|error| if error.key().is_some() { error } else { error.at(KEY) }),
            (None, Some(_)) if phases_included => {
                Err(Error::input("this describes files, and there are none")
                    .at("qcd.phases_included")
                    .with_remedy("remove it"))
            }
            (None, Some(links)) => Self::generated(links, extents, seed),
            (Some(_), Some(_)) => Err(Error::input("both file and links are given")
                .at("qcd.links")
                .with_remedy("keep one of them")),
            _ => Err(Error::input("there is no configuration").at(KEY).with_remedy(
                "name a file or a pattern, or give links = \"unit\" or \"random\" with extents",
            )),
        }
    }

    fn generated(links: Generated, extents: Option<Site>, seed: u64) -> Result<Self> {
        let extents = extents.ok_or_else(|| {
            Error::input("links that Pentad makes need extents")
                .at("qcd.extents")
                .with_remedy("give four, such as [8, 8, 8, 16]")
        })?;
        let configuration =
            |name: String, origin| Configuration { stamp: name.clone(), name, copies: Vec::new(), origin };
        let (format, configurations) = match links {
            Generated::Unit => ("unit links", vec![configuration("unit".into(), Origin::Unit)]),
            Generated::Random { spread, configurations } => {
                super::within("qcd.links.random.spread", spread.unwrap_or(1.0), 0.0..=1e6)?;
                let count = super::within(
                    "qcd.links.random.configurations",
                    configurations.unwrap_or(1),
                    1..=MOST_GENERATED,
                )?;
                let key = |number: usize| Key::new(seed, Purpose::GaugeLinks, [number as u32, 0, 0]);
                let random =
                    |number| configuration(format!("random {number}"), Origin::Random(key(number), spread));
                ("random links", (1..=count).map(random).collect())
            }
        };
        Ok(Self {
            extents,
            configurations,
            format: format.into(),
            warnings: Vec::new(),
            phases_included: false,
        })
    }

    fn stored(sources: Vec<ArraySource>, given: Option<Site>, phases_included: bool) -> Result<Self> {
        let (folder, configurations, warnings) = (files::common_folder(&sources), Vec::new(), Vec::new());
        let mut ensemble =
            Self { extents: [0; 4], configurations, format: String::new(), warnings, phases_included };
        let mut signatures = Vec::new();
        for (number, source) in (1..).zip(sources.iter().cloned()) {
            let name = match &source {
                ArraySource::Path(path) => path.strip_prefix(&folder).unwrap_or(path).display().to_string(),
                _ => format!("array {number}"),
            };
            let file = open(&source, &name)?;
            let extents = check_extents(file.extents()).map_err(|error| {
                Error::input(format!("{name}: {}", error.message()))
                    .with_remedy(error.remedy().unwrap_or_default())
            })?;
            if number == 1 {
                (ensemble.extents, ensemble.format) = (given.unwrap_or(extents), file.layout().to_string());
            }
            if extents != ensemble.extents {
                let (key, other, remedy) = match ensemble.configurations.first().filter(|_| given.is_none()) {
                    Some(first) => (KEY, first.name.as_str(), "measure each ensemble in a case of its own"),
                    None => ("qcd.extents", "the case", "correct them, or leave them out to take the file's"),
                };
                let (found, wanted) = (describe(extents), describe(ensemble.extents));
                let message = format!("the extents differ: {name} has {found}, but {other} has {wanted}");
                return Err(Error::input(message).at(key).with_remedy(remedy));
            }
            let mut ends = [[0.0; SITE]; 2];
            file.read(0, &mut ends[0]).and_then(|()| file.read(file.sites() - 1, &mut ends[1]))?;
            signatures.push(duplicates::signature(&ends));
            let base = Path::new(&name).file_name().unwrap_or_default().to_string_lossy();
            let stamp = format!("{base} {}", &fingerprint(&format!("{ends:?}"))[..16]);
            ensemble.warnings.extend(file.warnings().into_iter().map(|message| Warning::new(KEY, message)));
            ensemble.configurations.push(Configuration {
                name,
                stamp,
                copies: Vec::new(),
                origin: Origin::Stored(source, OnceLock::new()),
            });
        }
        ensemble.set_copies_aside(&sources, &signatures).map(|()| ensemble)
    }

    /// Keeps one of the files that hold the same links. A symbolic link gives way, as its name may lie anywhere
    /// in the order.
    fn set_copies_aside(&mut self, sources: &[ArraySource], signatures: &[f64]) -> Result<()> {
        let mut preferred = Vec::from_iter(0..sources.len());
        preferred.sort_by_cached_key(
            |&index| matches!(&sources[index], ArraySource::Path(path) if path.is_symlink()),
        );
        let file = |index: usize| open(&sources[index], &self.configurations[index].name);
        let originals = duplicates::originals(signatures, preferred.into_iter(), file)?;
        let mut all: Vec<_> = self.configurations.drain(..).map(Some).collect();
        for (index, original) in
            originals.into_iter().enumerate().filter(|(index, original)| index != original)
        {
            let copy = all[index].take();
            all[original].iter_mut().zip(copy).for_each(|(original, copy)| original.copies.push(copy));
        }
        self.configurations.extend(all.into_iter().flatten());
        Ok(())
    }

    /// The name of each file that is not measured, with that of the one that has its links.
    pub fn duplicates(&self) -> impl Iterator<Item = (&str, &str)> {
        self.configurations.iter().flat_map(|own| own.copies.iter().map(|copy| (&*copy.name, &*own.name)))
    }

    /// The file with this stamp, and the place of the configuration that it is or is a copy of.
    pub fn stamped(&self, stamp: &str) -> impl Iterator<Item = (usize, &Configuration)> {
        let all = self.configurations.iter().enumerate();
        let files =
            all.flat_map(|(place, own)| [own].into_iter().chain(&own.copies).map(move |file| (place, file)));
        files.filter(move |(_, file)| file.stamp == stamp)
    }

    /// The steps that a stored run has spent on copies, which format 1 measured like any other file.
    pub fn steps_on_copies(&self, stored: &Stored) -> u64 {
        let stamps = stored.observers["samples"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|sample| sample["stamp"].as_str());
        let places: Option<HashSet<_>> = stamps.map(|stamp| Some(self.stamped(stamp).next()?.0)).collect();
        places.map_or(0, |places| stored.step.saturating_sub(places.len() as u64))
    }

    /// Checks the first files in full.
    pub fn scan(&self) -> Result<()> {
        let sites = volume(self.extents);
        (0..self.configurations.len().min(1 + SITES_CHECKED_FIRST / sites)).try_for_each(|index| {
            // The last site has links with either phase.
            self.open(index)?.read(sites - 1, &mut [0.0; SITE])
        })
    }

    /// A text that changes with any link of a configuration.
    pub fn digest<'a>(&self, configuration: &'a Configuration) -> Result<&'a str> {
        self.checked(configuration).map(|(_, digest)| digest)
    }

    /// The file of a configuration, and its digest. A file is checked in full the first time.
    fn checked<'a>(&self, configuration: &'a Configuration) -> Result<(Option<GaugeFile>, &'a str)> {
        Ok(match &configuration.origin {
            Origin::Stored(source, verified) => {
                let file = open(source, &configuration.name).map_err(|error| error.at(KEY))?;
                let digest = match verified.get() {
                    Some(digest) if file.extents() == self.extents => digest.clone(),
                    _ => self.verify(&file, &configuration.name).map_err(|error| error.at(KEY))?,
                };
                (Some(file), verified.get_or_init(|| digest))
            }
            _ => (None, &configuration.name),
        })
    }

    /// Opens a configuration.
    pub fn open(&self, index: usize) -> Result<Reader<'_>> {
        let configuration = &self.configurations[index];
        let (file, digest) = self.checked(configuration)?;
        let hash = fingerprint(digest);
        let identity =
            [0, 8].map(|start| u32::from_str_radix(&hash[start..start + 8], 16).unwrap_or_default());
        Ok(Reader { ensemble: self, configuration, file, identity })
    }

    fn verify(&self, file: &GaugeFile, name: &str) -> Result<String> {
        if file.extents() != self.extents {
            return Err(
                Error::input(format!("{name} has changed since the run began")).with_remedy("run again")
            );
        }
        let survey = file.verify()?;
        file.require_unitary(&survey)?;
        Ok(survey.digest)
    }
}

impl Reader<'_> {
    /// Fills `links` with those of consecutive global sites.
    pub fn read(&self, first: usize, links: &mut [f64]) -> Result<()> {
        if let Some(file) = &self.file {
            file.read(first, links).map_err(|error| error.at(KEY))?;
        }
        let sites = links.par_chunks_mut(SITE).enumerate().with_min_len(256);
        let faults = sites.map(|(offset, links)| match &self.configuration.origin {
            Origin::Stored(..) => self.remove_phases(first + offset, links),
            Origin::Unit => {
                links
                    .iter_mut()
                    .enumerate()
                    .for_each(|(at, number)| *number = f64::from((at % MATRIX).is_multiple_of(8)));
                Ok(())
            }
            Origin::Random(key, spread) => {
                noise::special_unitary(key, first + offset, *spread, links);
                Ok(())
            }
        });
        faults.find_first(Result::is_err).unwrap_or(Ok(()))
    }

    /// Fails unless the unitary links of a site then have the determinant 1.
    fn remove_phases(&self, index: usize, links: &mut [f64]) -> Result<()> {
        let Ensemble { extents, phases_included, .. } = *self.ensemble;
        let site = site_at(index, extents);
        for (mu, link) in links.chunks_mut(MATRIX).enumerate() {
            let sign = if phases_included { phase(site, mu, extents) } else { 1.0 };
            link.iter_mut().for_each(|number| *number *= sign);
            let [a, b, c] = [0, 6, 12]
                .map(|row| [0, 2, 4].map(|at| Complex { re: link[row + at], im: link[row + at + 1] }));
            let determinant = inner(third_row(a, b), c);
            if (determinant - Complex::real(1.0)).norm().sqrt() <= DETERMINANT {
                continue;
            }
            let (name, Complex { re, im }) = (&self.configuration.name, determinant.scaled(sign));
            let message = format!(
                "{name}: the link along axis {mu} at {site:?} has the determinant {re:.4}{im:+.4}i, and not {sign}"
            );
            return Err(Error::input(message).at(KEY).with_remedy(if phases_included {
                "with qcd.phases_included it must be MILC's staggered phase, antiperiodic in time"
            } else {
                "give SU(3) links, or set qcd.phases_included = true if they hold MILC's staggered phases"
            }));
        }
        Ok(())
    }
}

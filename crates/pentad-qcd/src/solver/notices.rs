//! Why results are missing, and which configurations the means take in.

use super::results::Results;
use super::sample::find;
use pentad_core::statistics::{Doubt, FEWEST_BLOCKS, Mean};
use pentad_core::{Assumption, Warning};

/// Some names, or the first and the last of many.
fn listed(names: &[&str]) -> String {
    match names {
        [first, .., last] if names.len() > 12 => format!("{first} to {last}"),
        _ => names.join(", "),
    }
}

impl Results<'_> {
    /// The names of the configurations that are not thermalised.
    pub fn left_out(&self) -> Vec<&str> {
        let left_out = self.samples.iter().zip(&self.is_kept).filter(|(_, is_kept)| !**is_kept);
        left_out.map(|(sample, _)| self.case.ensemble.configurations[sample.place].name.as_str()).collect()
    }

    /// Whether the ensemble would tell a mean, but the measurement has none.
    fn is_undefined(mean: &Mean) -> bool {
        mean.estimate.value.is_nan() && matches!(mean.doubt, None | Some(Doubt::Undefined))
    }

    fn unsettled(&self) -> impl Iterator<Item = Warning> {
        let reasons = [
            (
                Doubt::Drifting,
                "the values still drift along the list, so it is not thermalised; add later configurations",
            ),
            (
                Doubt::Correlated,
                "the list is too short to tell fluctuations from a drift; add configurations",
            ),
            (Doubt::TooFew, "too few configurations are thermalised; add later ones"),
        ];
        reasons.into_iter().filter_map(|(doubt, reason)| {
            let doubted =
                self.means.iter().filter(|own| own.values.iter().any(|mean| mean.doubt == Some(doubt)));
            let has_several = |name: &str| self.means.iter().filter(|own| own.name == name).count() > 1;
            let names = Vec::from_iter(doubted.map(|own| match own.mass {
                Some(index) if has_several(&own.name) => {
                    format!("{} for mass {} of its list", own.name, index + 1)
                }
                _ => own.name.clone(),
            }));
            (!names.is_empty())
                .then(|| Warning::new("qcd.file", format!("no mean of {}: {reason}", names.join(", "))))
        })
    }

    /// The effective masses that are missing, since the correlator is noise or does not fall.
    fn missing_masses(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (index, (mass, _)) in self.masses(self.case.pion.as_ref()).iter().enumerate() {
            let pion: Vec<_> = self.mean("pion", Some(index)).iter().map(|mean| mean.value).collect();
            let resolved = self.derivation.resolved(index, &pion);
            let masses = find(&self.means, "effective_mass", Some(index));
            let missing = (0..masses.len()).filter(|&t| Self::is_undefined(&masses[t]));
            let (noisy, rising): (Vec<_>, Vec<_>) =
                missing.partition(|&t| (resolved[t] + resolved[t + 1]).is_nan());
            for (times, key, reason) in [
                (
                    noisy,
                    "qcd.pion.tolerance",
                    "is lost in rounding or in the solves' residual; a lower tolerance may help",
                ),
                (rising, "qcd.pion", "does not fall"),
            ] {
                let times: Vec<_> = times.iter().map(ToString::to_string).collect();
                let times = listed(&Vec::from_iter(times.iter().map(String::as_str)));
                let message =
                    format!("no effective mass for m = {mass} at t = {times}: the correlator there {reason}");
                warnings.extend((!times.is_empty()).then(|| Warning::new(key, message)));
            }
        }
        warnings
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings: Vec<_> = self.unsettled().chain(self.missing_masses()).collect();
        let is_missed = |name: &&str| find(&self.means, name, None).iter().any(Self::is_undefined);
        let missed: Vec<_> = ["t0", "w0"].into_iter().filter(is_missed).collect();
        if !missed.is_empty() {
            let message = format!(
                "the flow ends before it reaches {}; a longer one may, unless the lattice is too small",
                missed.join(" or ")
            );
            warnings.push(Warning::new("qcd.flow.time", message));
        }
        let count = self.kept();
        if count > 1 && count / self.bin < 2 {
            warnings.push(Warning::new(
                "qcd.bin",
                format!("{count} configurations make one bin of {}, and errors need two", self.bin),
            ));
        }
        warnings
    }

    pub fn assumptions(&self) -> Vec<Assumption> {
        let (count, left_out) = (self.samples.len(), self.left_out());
        let (key, message) = if count < 2 || self.mean("plaquette", None)[0].value.is_nan() {
            return Vec::new();
        } else if self.case.settings.links.is_some() {
            (
                "qcd.links",
                "the configurations are independent, so the means take in all, with jackknife errors".into(),
            )
        } else if count < FEWEST_BLOCKS {
            let message = format!(
                "{count} configurations are too few to test, so they are taken as thermalised and independent, with \
                 jackknife errors"
            );
            ("qcd.file", message)
        } else if left_out.is_empty() {
            ("qcd.file", "the list shows no transient, so the means take in every configuration".into())
        } else {
            (
                "qcd.file",
                format!("the means leave out {} as not thermalised: {}", left_out.len(), listed(&left_out)),
            )
        };
        vec![Assumption::new(key, message)]
    }
}

//! Passes over all links, in memory that does not grow with their number.

use super::checksum::Checksum;
use super::su3::{self, Link};
use super::{GaugeFile, Header, LINK, PIECE, SITE, damaged};
use crate::checkpoint::checksum::Checksum as Digest;
use pentad_core::Result;
use pentad_core::array::Elements;

/// How far a header's plaquette and link trace may be from the links'. Headers have as few as six digits,
/// and were often computed before the links were rounded to single precision.
const HEADER_TOLERANCE: f64 = 1e-5;

/// The largest entry of U U† − 1 that rounding explains, even that of half precision.
const UNITARITY_TOLERANCE: f64 = 1e-3;

/// What a pass over the links has found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    /// The mean of Re tr U / 3.
    pub link_trace: f64,
    /// The largest modulus of an entry of U U† − 1.
    pub unitarity: f64,
    /// The site (x, y, z, t) and the direction of the link that has it.
    pub least_unitary: ([usize; 4], usize),
    /// Sixteen hexadecimal digits that depend on the numbers, and not on the format.
    pub digest: String,
}

impl GaugeFile {
    /// Fails unless the links are finite and agree with the file's checksum, plaquette and link trace.
    pub fn verify(&self) -> Result<Survey> {
        let Header { layout, checksum: stated, plaquette, link_trace, .. } = self.header;
        let (mut survey, mut not_finite) = (Survey::default(), None);
        let (mut checksum, mut digest) = (Checksum::new(layout.format), Digest::default());
        let mut links = Vec::new();
        for first in (0..self.sites()).step_by(PIECE) {
            links.resize(PIECE.min(self.sites() - first) * SITE, 0.0);
            checksum.add(&layout, first, &self.read_piece(first, &mut links)?);
            digest.add((first * SITE) as u64, Elements::F64(&links));
            survey.link_trace += links.as_chunks().0.iter().map(su3::trace).sum::<f64>();
            for (index, link) in (4 * first..).zip(links.as_chunks::<LINK>().0) {
                let unitarity = su3::unitarity(link);
                if unitarity > survey.unitarity {
                    (survey.unitarity, survey.least_unitary) = (unitarity, self.place(index));
                }
                if unitarity.is_infinite() && !link.iter().all(|part| part.is_finite()) {
                    not_finite.get_or_insert(self.place(index));
                }
            }
        }
        (survey.link_trace, survey.digest) = (survey.link_trace / (4 * self.sites()) as f64, digest.digits());

        if let Some(stated) = stated.filter(|&stated| stated != checksum) {
            return Err(damaged(
                &self.name,
                format_args!("its checksum is {stated}, but that of its links is {checksum}"),
            ));
        }
        if let Some((site, direction)) = not_finite {
            let message =
                format_args!("the link at {site:?} in direction {direction} holds a NaN or is not finite");
            return Err(damaged(&self.name, message));
        }
        if let Some(stated) = plaquette {
            self.compare("plaquette", stated, self.plaquette()?)?;
        }
        link_trace.map_or(Ok(()), |stated| self.compare("link trace", stated, survey.link_trace))?;
        Ok(survey)
    }

    /// Fails if the [survey](Self::verify) found a link that is far from unitary.
    pub fn require_unitary(&self, survey: &Survey) -> Result<()> {
        let Survey { unitarity, least_unitary: (site, direction), .. } = survey;
        if *unitarity <= UNITARITY_TOLERANCE {
            return Ok(());
        }
        let link = format!("the link at {site:?} in direction {direction}");
        let error =
            damaged(&self.name, format_args!("{link} is far from unitary: U U† − 1 reaches {unitarity:.1e}"));
        Err(error.with_remedy("give links in SU(3), and not smeared or scaled ones"))
    }

    fn compare(&self, what: &str, stated: f64, found: f64) -> Result<()> {
        if (stated - found).abs() <= HEADER_TOLERANCE {
            return Ok(());
        }
        Err(damaged(
            &self.name,
            format_args!("its header gives the {what} {stated:?}, but its links give {found:?}"),
        ))
    }

    /// The site and the direction of the link with this number.
    fn place(&self, link: usize) -> ([usize; 4], usize) {
        let [x, y, z, _] = self.extents();
        let site = link / 4;
        ([site % x, site / x % y, site / (x * y) % z, site / (x * y * z)], link % 4)
    }

    /// The mean of Re tr / 3 over all plaquettes. Three planes of constant z and t are in memory at a time.
    pub fn plaquette(&self) -> Result<f64> {
        let [nx, ny, nz, nt] = self.extents();
        let [mut here, mut above, mut later] = [(); 3].map(|()| vec![[[0.0; LINK]; 4]; nx * ny]);
        let read = |z: usize, t: usize, plane: &mut [[Link; 4]]| {
            self.read((t % nt * nz + z % nz) * nx * ny, bytemuck::cast_slice_mut(plane))
        };
        let mut total = 0.0;
        for t in 0..nt {
            read(0, t, &mut above)?;
            for z in 0..nz {
                std::mem::swap(&mut here, &mut above);
                read(z + 1, t, &mut above)?;
                read(z, t + 1, &mut later)?;
                let at_site = |index: usize| {
                    let (x, y, site) = (index % nx, index / nx, &here[index]);
                    let next = [
                        &here[y * nx + (x + 1) % nx],
                        &here[(y + 1) % ny * nx + x],
                        &above[index],
                        &later[index],
                    ];
                    let planes = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)].into_iter();
                    let traces = planes.map(|(mu, nu)| {
                        su3::loop_trace([&site[mu], &next[mu][nu]], [&site[nu], &next[nu][mu]])
                    });
                    traces.sum::<f64>()
                };
                total += (0..nx * ny).map(at_site).sum::<f64>();
            }
        }
        Ok(total / (6 * self.sites()) as f64)
    }
}

//! Where the particles start, from a file, arrays or a lattice, and the box that they are in.

use super::crystal::Crystal;
use super::given::{Census, Given, common};
use crate::checks::{numbered, positive, refusal};
use crate::coupled::Solvent;
use crate::settings::{Bound, Particles, Units};
use crate::space::axes;
use pentad_core::particles::Configuration;
use pentad_core::solver::Context;
use pentad_core::{Error, Result, Warning};
use pentad_io::particles::element_masses;

/// The most types. Coefficients are kept for every pair of them.
pub const MOST_TYPES: usize = 1024;

/// How far beyond a wall, as a fraction of the side, counts as a rounding error.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Debug)]
pub enum Source {
    Given(Box<Given>),
    Crystal(Box<Crystal>),
}

/// The first state. Only rank 0 can ask about single particles, unless they are a crystal's.
#[derive(Clone, Debug)]
pub struct Start {
    pub source: Source,
    /// The key that names it.
    pub key: &'static str,
    pub dimensions: usize,
    pub units: Units,
    /// Whether the case or its file names them.
    pub has_named_units: bool,
    pub count: u32,
    pub origin: [f64; 3],
    pub lengths: [f64; 3],
    pub periodic: [bool; 3],
    pub type_names: Vec<String>,
    /// The particles of each type.
    pub populations: Vec<u64>,
    /// The case's mass of each type.
    masses: Option<Vec<f64>>,
}

impl Start {
    pub fn new(
        settings: &mut Particles,
        context: &Context,
        solvent: Option<&Solvent>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let (key, mut source) = read(settings, context, warnings)?;
        solvent.map_or(Ok(()), |solvent| super::solvent::take_box(settings, &mut source, solvent))?;
        let own_dimensions = match &source {
            Source::Given(given) => given.census.dimensions,
            Source::Crystal(crystal) => crystal.dimensions,
        };
        let dimensions = *settings.dimensions.get_or_insert(own_dimensions);
        if !(2..=3).contains(&dimensions) || (key != "file" && dimensions != own_dimensions) {
            let message = format!("the start cannot have {dimensions} dimensions");
            return Err(refusal("dimensions", message, format!("it has {own_dimensions}")));
        }
        let (origin, lengths) = extent(settings, &mut source, dimensions)?;
        let periodic = periodic(settings, &source, dimensions)?;
        let mut stated_units = None;
        if let Source::Given(given) = &mut source {
            stated_units = given.census.units;
            if settings.barostat.is_some() && !given.all.bonds.members.is_empty() {
                given.whole_images = super::molecules::whole_images(&given.all, lengths, periodic);
            }
        }
        let has_named_units = settings.units.or(stated_units).is_some();
        let units = *settings.units.get_or_insert(stated_units.unwrap_or_default());
        if let (Source::Given(given), "file", None) = (&source, key, &settings.masses) {
            settings.masses = missing_masses(&given.census, units, context)?;
        }
        let (count, type_names, populations) = match &source {
            Source::Crystal(crystal) => {
                (crystal.count, numbered(crystal.populations.len()), crystal.populations.clone())
            }
            Source::Given(given) => {
                let types = &given.census.types;
                (types.total() as u32, types.names.clone(), types.populations.clone())
            }
        };
        if type_names.len() > MOST_TYPES {
            return Err(refusal(
                key,
                format!("there are {} types", type_names.len()),
                format!("the most is {MOST_TYPES}"),
            ));
        }
        if let Some(masses) = &settings.masses {
            if masses.len() != type_names.len() {
                let message = format!("there are {} masses for {} types", masses.len(), type_names.len());
                return Err(refusal("masses", message, "give one for each type"));
            }
            (0..)
                .zip(masses)
                .try_for_each(|(index, &mass)| positive(format_args!("masses.{index}"), mass).map(drop))?;
        }
        let masses = settings.masses.clone();
        let start = Self {
            source,
            key,
            dimensions,
            units,
            has_named_units,
            count,
            origin,
            lengths,
            periodic,
            type_names,
            populations,
            masses,
        };
        start.check_particles().map(|()| start)
    }

    fn check_particles(&self) -> Result<()> {
        let Some(given) = self.given() else { return Ok(()) };
        for (index, id) in given.ids.iter().enumerate() {
            let fault =
                |what: String, remedy: &str| Err(refusal(self.key, format!("particle {id} {what}"), remedy));
            let mass = self.mass(index as u32, given.types[index]);
            if mass <= 0.0 {
                return fault(format!("has the mass {mass}"), "give positive masses, or particles.masses");
            }
            if self.dimensions == 2 && given.positions[index][2] != given.positions[0][2] {
                return fault(
                    "lies in another plane than the first".into(),
                    "give all the same z, or run in three dimensions",
                );
            }
            for axis in 0..self.dimensions {
                let (name, coordinate) = (["x", "y", "z"][axis], given.positions[index][axis]);
                let fraction = (coordinate - self.origin[axis]) / self.lengths[axis];
                if !self.periodic[axis] && !(-ROUNDING..=1.0 + ROUNDING).contains(&fraction) {
                    return fault(
                        format!("is beyond a wall, at {name} = {coordinate}"),
                        "enlarge the box, or make the axis periodic",
                    );
                }
                if fraction.abs() > 1e9 {
                    return fault(
                        format!("is over 10⁹ boxes away, at {name} = {coordinate:e}"),
                        "wrap it into the box",
                    );
                }
            }
        }
        Ok(())
    }

    pub fn given(&self) -> Option<&Configuration> {
        match &self.source {
            Source::Given(given) => Some(&given.all),
            Source::Crystal(_) => None,
        }
    }

    pub fn census(&self) -> Option<&Census> {
        match &self.source {
            Source::Given(given) => Some(&given.census),
            Source::Crystal(_) => None,
        }
    }

    pub fn chain_length(&self) -> Option<u32> {
        match &self.source {
            Source::Given(_) => None,
            Source::Crystal(crystal) => crystal.chain_length,
        }
    }

    /// The id by which the user knows a particle.
    pub fn name(&self, id: u32) -> u64 {
        self.given().map_or(u64::from(id) + 1, |given| given.ids[id as usize])
    }

    pub fn kind(&self, id: u32) -> u32 {
        match &self.source {
            Source::Given(given) => given.all.types[id as usize],
            Source::Crystal(crystal) => crystal.kind(id),
        }
    }

    /// The position from the box's corner, which may lie outside a periodic box.
    pub fn position(&self, id: u32) -> [f64; 3] {
        let position = match &self.source {
            Source::Given(given) => axes(|axis| given.all.positions[id as usize][axis] - self.origin[axis]),
            Source::Crystal(crystal) => crystal.position(id),
        };
        self.flat(axes(
            |a| if self.periodic[a] { position[a] } else { position[a].clamp(0.0, self.lengths[a]) },
        ))
    }

    pub fn image(&self, id: u32) -> [i32; 3] {
        let Source::Given(given) = &self.source else { return [0; 3] };
        let image = given.whole_images.get(id as usize).or(given.all.images.get(id as usize));
        let image = image.copied().unwrap_or_default();
        axes(|axis| if self.periodic[axis] { image[axis] } else { 0 })
    }

    pub fn velocity(&self, id: u32) -> [f64; 3] {
        self.flat(
            self.given().and_then(|given| given.velocities.get(id as usize)).copied().unwrap_or_default(),
        )
    }

    fn flat(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        [x, y, if self.dimensions == 3 { z } else { 0.0 }]
    }

    pub fn mass(&self, id: u32, kind: u32) -> f64 {
        let of_particle = || self.given().and_then(|given| given.masses.get(id as usize));
        self.masses.as_ref().map(|masses| &masses[kind as usize]).or_else(of_particle).copied().unwrap_or(1.0)
    }

    /// The mass, if all particles have the same.
    pub fn common_mass(&self) -> Option<f64> {
        self.masses.as_deref().map_or(self.census().map_or(Some(1.0), |census| census.mass), common)
    }

    /// The smallest mass of each type, or infinity if it has no particles.
    pub fn lightest(&self) -> Vec<f64> {
        let Some(given) = self.given() else {
            let mass =
                |(kind, &count): (u32, &u64)| if count > 0 { self.mass(0, kind) } else { f64::INFINITY };
            return (0..).zip(&self.populations).map(mass).collect();
        };
        let mut masses = vec![f64::INFINITY; self.type_names.len()];
        for (id, &kind) in (0..).zip(&given.types) {
            masses[kind as usize] = masses[kind as usize].min(self.mass(id, kind));
        }
        masses
    }

    /// The share of the particles that each type has.
    pub fn shares(&self) -> Vec<f64> {
        self.populations.iter().map(|&count| count as f64 / f64::from(self.count)).collect()
    }

    pub fn total_mass(&self) -> f64 {
        match (&self.masses, self.census()) {
            (Some(masses), _) => {
                masses.iter().zip(&self.populations).map(|(mass, &count)| mass * count as f64).sum()
            }
            (None, Some(census)) if census.total_mass > 0.0 => census.total_mass,
            _ => self.count.into(),
        }
    }
}

/// The masses of the types of a file that has none, if its units call for others than 1.
fn missing_masses(census: &Census, units: Units, context: &Context) -> Result<Option<Vec<f64>>> {
    let names = &census.types.names;
    if !census.unstated.masses || (units == Units::Reduced && census.total_mass == 0.0) {
        return Ok(None);
    }
    // The run that is resumed had no masses either.
    if context.stored.is_some() {
        return Ok(Some(vec![1.0; names.len()]));
    }
    element_masses(names).map(Some).ok_or_else(|| {
        let remedy = format!("give one in g/mol for each type: {}", names[..names.len().min(20)].join(", "));
        refusal("masses", "the file has no masses, and its types are not elements", remedy)
    })
}

fn read(
    settings: &mut Particles,
    context: &Context,
    warnings: &mut Vec<Warning>,
) -> Result<(&'static str, Source)> {
    for (key, is_set) in
        [("composition", settings.composition.is_some()), ("chain_length", settings.chain_length.is_some())]
    {
        if is_set && settings.lattice.is_none() {
            return Err(refusal(key, "this applies only to a lattice", "leave it out, or start from one"));
        }
    }
    let key = if settings.file.is_some() { "file" } else { "arrays" };
    match (settings.file.is_some(), settings.lattice.clone(), settings.arrays.is_some()) {
        (false, Some(lattice), false) => {
            Ok(("lattice", Source::Crystal(Box::new(Crystal::new(&lattice, settings, context.seed)?))))
        }
        (true, None, false) | (false, None, true) => {
            Ok((key, Source::Given(Box::new(Given::read(key, settings, context, warnings)?))))
        }
        (false, None, false) => Err(Error::input("the particles have no start")
            .at("particles")
            .with_remedy("give file, lattice or arrays")),
        _ => Err(refusal(key, "the particles have several starts", "keep one of file, lattice and arrays")),
    }
}

/// The box's corner and sides.
fn extent(settings: &Particles, source: &mut Source, dimensions: usize) -> Result<([f64; 3], [f64; 3])> {
    let (mut origin, own) = match source {
        Source::Crystal(crystal) => ([0.0; 3], Some(crystal.lengths())),
        Source::Given(given) => {
            given.census.bounds.map_or(([0.0; 3], None), |bounds| (bounds.low, Some(bounds.size())))
        }
    };
    let mut lengths = own.unwrap_or([1.0; 3]);
    let sides = match &settings.r#box {
        Some(sides) if sides.len() != dimensions => {
            let message = format!("there are {} sides in {dimensions} dimensions", sides.len());
            return Err(refusal("box", message, "give one for each axis"));
        }
        None if own.is_none() => {
            return Err(refusal("box", "the start has no box", "give its sides, such as box = [10, 10, 10]"));
        }
        sides => sides.as_deref().unwrap_or_default(),
    };
    for (axis, &side) in sides.iter().enumerate() {
        let key = format!("box.{axis}");
        let spare = positive(&key, side)? - std::mem::replace(&mut lengths[axis], side);
        match source {
            Source::Crystal(_) if spare < -ROUNDING * side => {
                return Err(refusal(
                    key,
                    format!("the crystal is {} long", side - spare),
                    "give at least that",
                ));
            }
            Source::Crystal(crystal) => crystal.offset[axis] = spare / 2.0,
            Source::Given(_) => {}
        }
    }
    // Image counts mean nothing in another box. Molecules are first made whole in the old one.
    if let Source::Given(given) = source
        && own.is_some_and(|own| own != lengths)
    {
        super::molecules::make_whole(&mut given.all);
    }
    if dimensions == 2 {
        (origin[2], lengths[2]) = (0.0, 1.0);
    }
    Ok((origin, lengths))
}

fn periodic(settings: &Particles, source: &Source, dimensions: usize) -> Result<[bool; 3]> {
    let boundary = &settings.boundary;
    if dimensions == 2 && boundary.z.is_some() {
        return Err(refusal("boundary.z", "two dimensions have no z", "leave it out"));
    }
    let own = match source {
        Source::Given(given) => given.census.bounds.map_or([true; 3], |bounds| bounds.periodic),
        Source::Crystal(_) => [true; 3],
    };
    let bounds = [boundary.x, boundary.y, boundary.z].map(|bound| bound.or(boundary.all));
    Ok(axes(|axis| axis < dimensions && bounds[axis].map_or(own[axis], |bound| bound == Bound::Periodic)))
}

//! Reads a row for each particle, which all text formats have.

use super::inference::is_planar;
use super::types::{Mention, Types};
use super::{Format, Frame, check, element_masses, unsupported};
use crate::charges::CHARGE_NAMES;
use crate::text::{Line, Row};
use pentad_core::Result;
use pentad_core::particles::{Bounds, Configuration};
use std::collections::HashMap;

/// A planar frame whose box is thinner than this has two dimensions.
const THICKEST_PLANE: f64 = 2.0;

/// The columns of a vector. That of z may be missing.
type Axes = (usize, usize, Option<usize>);

/// Which column holds what.
pub(super) struct Listing {
    width: usize,
    id: Option<usize>,
    kind: Option<usize>,
    label: Option<usize>,
    position: Axes,
    /// Whether positions are fractions of the box.
    scaled: bool,
    image: Option<Axes>,
    velocity: Option<Axes>,
    /// Whether the velocities are times the masses.
    pub momenta: bool,
    mass: Option<usize>,
    molecule: Option<usize>,
    charge: Option<usize>,
    unread: Vec<String>,
}

/// What a frame says beside its rows.
pub(super) struct Setting<'a> {
    pub format: Format,
    /// The line that errors about the whole frame name.
    pub line: Line<'a>,
    pub step: u64,
    pub bounds: Option<Bounds>,
    pub dimensions: Option<usize>,
}

/// What the rows of a frame have given so far.
#[derive(Default)]
pub(super) struct Found {
    /// Its types are indices into `mentions`.
    all: Configuration,
    lines: Vec<usize>,
    /// The word, the label and the line of the first row of each type.
    mentions: Vec<(String, Option<String>, usize)>,
    kinds: HashMap<String, u32>,
}

/// Names of columns, of which those that are read become `None`.
struct Names<'a>(Vec<Option<&'a str>>);

impl Names<'_> {
    fn find(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|column| *column == Some(name))
    }

    /// The column with the first of these names that there is.
    fn take(&mut self, names: &[&str]) -> Option<usize> {
        let column = names.iter().find_map(|name| self.find(name))?;
        self.0[column] = None;
        Some(column)
    }

    /// The columns that are named by an axis between `before` and `after`.
    fn take_axes(&mut self, before: &str, after: &str) -> Option<Axes> {
        let [x, y, z] = ["x", "y", "z"].map(|axis| format!("{before}{axis}{after}"));
        self.find(&x).and(self.find(&y))?;
        Some((self.take(&[&x])?, self.take(&[&y])?, self.take(&[&z])))
    }
}

impl Listing {
    /// Columns with these names in lower case, which are mostly LAMMPS's. `line` gives them.
    pub fn new(columns: &[impl AsRef<str>], line: Line<'_>) -> Result<Self> {
        let mut names = Names(columns.iter().map(|name| Some(name.as_ref())).collect());
        let [plain, unwrapped, scaled, both] = ["", "u", "s", "su"].map(|after| names.take_axes("", after));
        let image = names.take_axes("i", "");
        // Wrapped positions come first only with the image counts that complete them.
        let choices = [
            (plain.filter(|_| image.is_some()), false, image),
            (unwrapped, false, None),
            (scaled.filter(|_| image.is_some()), true, image),
            (both, true, None),
            (plain, false, None),
            (scaled, true, None),
        ];
        let Some((Some(position), scaled, image)) = choices.into_iter().find(|choice| choice.0.is_some())
        else {
            let columns = columns.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" ");
            let error = line.error(format_args!("the columns `{columns:.200}` lack the positions"));
            return Err(error.with_remedy("give x, y and z, or in XYZ the property pos"));
        };
        let label = names.take(&["typelabel", "species", "element", "symbol", "name"]);
        let kind = names.take(&["type", "typeid", "atom_types"]);
        let mass = names.take(&["mass", "masses"]);
        let velocity = names.take_axes("v", "");
        let momentum = names.take_axes("p", "").filter(|_| velocity.is_none());
        Ok(Self {
            width: columns.len(),
            id: names.take(&["id", "ids"]),
            kind: kind.or(label),
            label: kind.and(label),
            position,
            scaled,
            image,
            velocity: velocity.or(momentum),
            momenta: momentum.is_some(),
            mass,
            molecule: names.take(&["mol", "molecule", "mol-id"]),
            charge: names.take(&CHARGE_NAMES),
            unread: names.0.into_iter().flatten().filter(|name| !name.is_empty()).map(Into::into).collect(),
        })
    }

    /// Reads the rows, and puts the particles in the order of their ids.
    pub fn read<'a>(
        &self,
        mut rows: impl Iterator<Item = Row<'a>>,
        setting: &Setting<'_>,
        types: &mut Types,
    ) -> Result<Frame> {
        let mut found = Found::default();
        rows.try_for_each(|row| self.add(&row, &mut found))?;
        self.finish(found, setting, types)
    }

    pub fn has_z(&self) -> bool {
        self.position.2.is_some()
    }

    /// Reads one more row.
    pub fn add(&self, row: &Row<'_>, found: &mut Found) -> Result<()> {
        self.read_row(row, &mut found.all)?;
        let word = self.kind.map_or("1", |column| row.field(column));
        let kind = found.kinds.get(word).copied().unwrap_or_else(|| {
            let label = self.label.map(|column| row.field(column)).filter(|label| !label.is_empty());
            let kind = found.mentions.len() as u32;
            found.mentions.push((word.into(), label.map(Into::into), row.line.number));
            found.kinds.insert(word.into(), kind);
            kind
        });
        found.all.types.push(kind);
        found.lines.push(row.line.number);
        Ok(())
    }

    /// The frame of the rows that were added.
    pub fn finish(&self, found: Found, setting: &Setting<'_>, types: &mut Types) -> Result<Frame> {
        let mut all = Configuration { step: setting.step, bounds: setting.bounds, ..found.all };
        let mentions = Vec::from_iter(found.mentions.iter().map(|(word, label, line)| Mention {
            word,
            label: label.as_deref(),
            line: setting.line.numbered(*line),
        }));
        mentions.iter().try_for_each(Mention::require_decoded)?;
        let indices = types.resolve(&mentions)?;
        all.types.iter_mut().for_each(|kind| *kind = indices[*kind as usize]);
        all.type_names = types.names().into();
        let lacks_masses = all.masses.is_empty();
        if self.momenta {
            divide_momenta(&mut all, setting)?;
        }
        sort(&mut all, &found.lines, setting.line)?;
        self.place(&mut all, setting)?;
        if let Some(fault) = check::fault(&all, all.len()) {
            return Err(setting.line.error(fault).with_remedy("mend the file"));
        }
        let mut warnings = Vec::new();
        if !self.unread.is_empty() {
            warnings.push(format!("the columns `{:.200}` are not read", self.unread.join(" ")));
        }
        let mut frame = Frame::new(setting.format, all, warnings);
        frame.unstated.masses = lacks_masses;
        frame.unstated.dimensions = setting.dimensions.is_none();
        frame.unstated.boundary = setting.bounds.is_none();
        Ok(frame)
    }

    fn read_row(&self, row: &Row<'_>, all: &mut Configuration) -> Result<()> {
        row.require_width(self.width)?;
        if let Some(column) = self.charge
            && row.real(column, "the charge")? != 0.0
        {
            return Err(unsupported(row.line.error(format_args!("the charge is {:.40}", row.field(column)))));
        }
        all.ids.push(self.id.map_or(Ok(all.len() as u64 + 1), |column| natural(row, column, "the id"))?);
        all.positions.push(vector(self.position, ["x", "y", "z"], |column, what| row.real(column, what))?);
        if let Some(axes) = self.image {
            all.images.push(vector(axes, ["an image count"; 3], |column, what| {
                let too_large =
                    |_| row.line.error("an image count passes 2^31").with_remedy("reset the counts");
                i32::try_from(row.whole(column, what)?).map_err(too_large)
            })?);
        }
        all.masses.extend(self.mass.map(|column| mass(row, column)).transpose()?);
        if let Some(axes) = self.velocity {
            all.velocities.push(vector(axes, ["vx", "vy", "vz"], |column, what| row.real(column, what))?);
        }
        all.molecules.extend(self.molecule.map(|column| natural(row, column, "the molecule")).transpose()?);
        Ok(())
    }

    /// Scales the positions, and finds the number of dimensions.
    fn place(&self, all: &mut Configuration, setting: &Setting<'_>) -> Result<()> {
        let has_z = self.has_z();
        if self.scaled {
            let no_box =
                || setting.line.error("positions are scaled, without a box").with_remedy("give x, y, z");
            let bounds = all.bounds.ok_or_else(no_box)?;
            for position in &mut all.positions {
                for (axis, fraction) in position.iter_mut().enumerate().take(2 + usize::from(has_z)) {
                    *fraction = bounds.low[axis] + *fraction * bounds.size()[axis];
                }
            }
        }
        all.dimensions = setting.dimensions.unwrap_or(match all.bounds {
            Some(bounds) if bounds.size()[2] < THICKEST_PLANE && is_planar(all) => 2,
            None if !has_z => 2,
            _ => 3,
        });
        let lacks_z = !has_z || self.velocity.is_some_and(|axes| axes.2.is_none());
        if all.dimensions == 3 && lacks_z {
            let error = setting.line.error("the box has three dimensions, but a column for z is missing");
            return Err(error.with_remedy("give all three components"));
        }
        if let (2, Some(bounds)) = (all.dimensions, &mut all.bounds) {
            bounds.flatten();
        }
        Ok(())
    }
}

/// Turns momenta into velocities. ASE leaves out the masses that are those of the elements.
fn divide_momenta(all: &mut Configuration, setting: &Setting<'_>) -> Result<()> {
    if all.masses.is_empty() {
        let masses = element_masses(&all.type_names).ok_or_else(|| {
            let error =
                setting.line.error("there are momenta, but no masses, and the types are not elements");
            error.with_remedy("add a column of masses")
        })?;
        all.masses = all.types.iter().map(|&kind| masses[kind as usize]).collect();
    }
    all.velocities.iter_mut().zip(&all.masses).for_each(|(vector, mass)| *vector = vector.map(|p| p / mass));
    Ok(())
}

fn vector<T: Default>(
    (x, y, z): Axes,
    names: [&str; 3],
    read: impl Fn(usize, &str) -> Result<T>,
) -> Result<[T; 3]> {
    Ok([read(x, names[0])?, read(y, names[1])?, z.map_or(Ok(T::default()), |z| read(z, names[2]))?])
}

/// A whole number that is not negative.
pub(super) fn natural(row: &Row<'_>, column: usize, what: &str) -> Result<u64> {
    u64::try_from(row.whole(column, what)?).map_err(|_| {
        row.line.error(format_args!("{what} is {}", row.field(column))).with_remedy("it cannot be negative")
    })
}

pub(super) fn mass(row: &Row<'_>, column: usize) -> Result<f64> {
    match row.real(column, "the mass")? {
        mass if mass > 0.0 => Ok(mass),
        mass => Err(row.line.error(format_args!("the mass is {mass:?}")).with_remedy("give one above 0")),
    }
}

/// `lines` has the number of each particle's line, in the file of `heading`.
fn sort(all: &mut Configuration, lines: &[usize], heading: Line<'_>) -> Result<()> {
    if all.ids.is_sorted_by(|a, b| a < b) {
        return Ok(());
    }
    let order = order_of(&all.ids);
    if let Some(pair) = order.windows(2).find(|pair| all.ids[pair[0]] == all.ids[pair[1]]) {
        let (id, first) = (all.ids[pair[0]], lines[pair[0]]);
        let error =
            heading.numbered(lines[pair[1]]).error(format_args!("the id {id} is repeated from line {first}"));
        return Err(error.with_remedy("give each particle an id of its own"));
    }
    reorder(all, &order);
    Ok(())
}

/// The indices that put ids in order. Equal ids keep theirs.
pub(super) fn order_of(ids: &[u64]) -> Vec<usize> {
    let mut order: Vec<_> = (0..ids.len()).collect();
    order.sort_by_key(|&index| ids[index]);
    order
}

/// Puts the particles in this order. Bonds and angles are left as they are.
pub(super) fn reorder(all: &mut Configuration, order: &[usize]) {
    fn gather<T: Copy>(values: &mut Vec<T>, order: &[usize]) {
        *values = order.iter().filter_map(|&index| values.get(index).copied()).collect();
    }
    gather(&mut all.ids, order);
    gather(&mut all.types, order);
    gather(&mut all.positions, order);
    gather(&mut all.images, order);
    gather(&mut all.velocities, order);
    gather(&mut all.masses, order);
    gather(&mut all.molecules, order);
}

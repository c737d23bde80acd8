//! The `[spins]` table, for case files and for Rust alike.

use pentad_core::solver::Length;
use pentad_io::value::ArraySource;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use std::fmt;

/// Ising spins on periodic lattices, with H = −Σ J s s′ − h Σ s. A step is one sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Spins {
    /// The lattice, or several.
    pub sites: Sites,
    /// The temperatures, in units of J. All are simulated at once.
    pub temperatures: Temperatures,
    /// The field h.
    #[serde(default)]
    pub field: Control,
    /// The couplings J.
    #[serde(default)]
    pub bonds: Bonds,
    /// How the spins change.
    #[serde(default)]
    pub update: Update,
    /// The clusters that Wolff's update flips in a sweep. The default is 8.
    pub clusters: Option<u32>,
    /// The first state.
    #[serde(default)]
    pub start: Start,
    /// Sweeps that come before those of `[run]` and are not measured. Without it, the means leave out the
    /// transient that the measurements show.
    pub burn_in: Option<Length>,
    /// Sweeps between measurements. The default is 1.
    pub measure_every: Option<Length>,
    /// Sweeps between attempts to swap neighbouring temperatures. The default is no tempering.
    pub tempering_every: Option<Length>,
    /// Independent copies of each sample at each temperature. The default is 1, or 2 for a glass, whose
    /// overlap needs at least two.
    pub replicas: Option<u32>,
    /// The number of disorder samples of random bonds. The default is 1.
    pub samples: Option<u32>,
    /// The identity of the first sample, so that several jobs can share one seed. The default is 0.
    pub first_sample: Option<u32>,
}

/// The sides of periodic lattices, x first, each from 2 up.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Sites {
    /// One lattice, such as `[16, 16]` or `[8, 8, 8]`.
    One(Vec<usize>),
    /// Several, such as `[[16, 16], [32, 32]]`.
    Several(Vec<Vec<usize>>),
}

/// Temperatures from 0 up.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(transform = admit_one)]
#[non_exhaustive]
pub enum Temperatures {
    /// Each of them.
    List(Vec<Control>),
    /// A range, such as `{ from = 2.2, to = 2.4, count = 11 }`.
    Range(Range),
}

/// Temperatures from one to another, both included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Range {
    /// The first.
    pub from: f64,
    /// The last.
    pub to: f64,
    /// How many there are.
    pub count: u32,
    /// Whether neighbours have equal ratios, which suits tempering, in place of equal differences.
    #[serde(default)]
    pub geometric: bool,
}

/// A temperature or a field.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Control {
    /// The same throughout.
    Number(f64),
    /// A formula in `t`, the number of the sweep, from 1 and with the burn-in.
    Expression(String),
}

/// The couplings between neighbours.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Bonds {
    /// J = 1.
    #[default]
    Ferromagnet,
    /// J = −1.
    Antiferromagnet,
    /// A glass with J = ±1 drawn from the seed, anew for each sample.
    Random {
        /// The probability of J = −1. The default is 0.5.
        negative: Option<f64>,
    },
    /// A glass from a table with a row for each site: x, y, any z, and J = ±1 to the next site along
    /// each axis. Or from an array of those J, by axis (x first) and then by site: `(2, ny, nx)` in 2D.
    /// In an `.npz` file the key `array` names it.
    File(ArraySource),
}

/// A way of changing the spins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Update {
    /// Metropolis, or the heat bath where that would run in cycles: on tiny lattices, at high temperatures, and
    /// where many flips cost nothing.
    #[default]
    Auto,
    /// Each spin flips with probability min(1, exp(−ΔH/T)).
    Metropolis,
    /// Each spin flips with probability 1 / (1 + exp(ΔH/T)).
    HeatBath,
    /// Every cluster flips with probability ½. It needs zero field and no frustration.
    SwendsenWang,
    /// Single clusters grow and flip, on the CPU. It needs zero field and no frustration.
    Wolff,
}

/// A first state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Start {
    /// A ground state in an ordered phase, and otherwise random spins. An anneal, and a run at T = 0 alone, start
    /// from random spins.
    #[default]
    Auto,
    /// Each spin by the toss of a coin: infinite temperature.
    Random,
    /// Every spin up.
    Aligned,
    /// Every spin down.
    Down,
    /// Up where x + y + z is even, and down elsewhere.
    Staggered,
}

macro_rules! setters {
    ($($name:ident: $value:ty),*) => {$(
        #[doc = concat!("Sets [`", stringify!($name), "`](field@Self::", stringify!($name), ").")]
        #[must_use]
        pub fn $name(self, $name: $value) -> Self {
            Self { $name: $name.into(), ..self }
        }
    )*};
}

impl Spins {
    /// A ferromagnet in zero field, with the start and the update that suit each temperature.
    pub fn new(sites: impl Into<Sites>, temperatures: impl Into<Temperatures>) -> Self {
        Self {
            sites: sites.into(),
            temperatures: temperatures.into(),
            field: Control::default(),
            bonds: Bonds::default(),
            update: Update::default(),
            clusters: None,
            start: Start::default(),
            burn_in: None,
            measure_every: None,
            tempering_every: None,
            replicas: None,
            samples: None,
            first_sample: None,
        }
    }

    setters!(
        field: impl Into<Control>, bonds: Bonds, update: Update, clusters: u32, start: Start, replicas: u32,
        samples: u32, first_sample: u32
    );

    pentad_core::setters!(
        burn_in: impl Into<Length>, measure_every: impl Into<Length>, tempering_every: impl Into<Length>
    );
}

impl Range {
    /// Equally spaced temperatures.
    pub fn new(from: f64, to: f64, count: u32) -> Self {
        Self { from, to, count, geometric: false }
    }

    setters!(geometric: bool);
}

impl Default for Control {
    fn default() -> Self {
        Self::Number(0.0)
    }
}

impl From<f64> for Control {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Control {
    fn from(expression: &str) -> Self {
        Self::Expression(expression.into())
    }
}

impl<const N: usize> From<[usize; N]> for Sites {
    fn from(sides: [usize; N]) -> Self {
        Self::One(sides.into())
    }
}

impl From<&[usize]> for Sites {
    fn from(sides: &[usize]) -> Self {
        Self::One(sides.into())
    }
}

impl<C: Into<Control>, const N: usize> From<[C; N]> for Temperatures {
    fn from(list: [C; N]) -> Self {
        Self::List(list.into_iter().map(Into::into).collect())
    }
}

impl From<&[f64]> for Temperatures {
    fn from(list: &[f64]) -> Self {
        Self::List(list.iter().copied().map(Control::Number).collect())
    }
}

impl From<Range> for Temperatures {
    fn from(range: Range) -> Self {
        Self::Range(range)
    }
}

/// Any of the forms that these settings take. Unlike an untagged enum, it keeps the key of an error.
enum Form {
    Single(Control),
    List(Vec<Form>),
    Range(Range),
}

struct FormVisitor;

impl<'de> Visitor<'de> for FormVisitor {
    type Value = Form;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a list")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Form, E> {
        Ok(Form::Single(number.into()))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Form, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Form, E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E: de::Error>(self, expression: &str) -> Result<Form, E> {
        Ok(Form::Single(expression.into()))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, entries: S) -> Result<Form, S::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(entries)).map(Form::List)
    }

    fn visit_map<M: MapAccess<'de>>(self, keys: M) -> Result<Form, M::Error> {
        Range::deserialize(MapAccessDeserializer::new(keys)).map(Form::Range)
    }
}

impl<'de> Deserialize<'de> for Form {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor)
    }
}

impl Form {
    fn control<E: de::Error>(self) -> Result<Control, E> {
        match self {
            Self::Single(control) => Ok(control),
            _ => Err(E::custom("expected a number or a formula in t, found a list or a table")),
        }
    }

    fn entries<E: de::Error>(self) -> Result<Vec<Self>, E> {
        match self {
            Self::List(entries) => Ok(entries),
            _ => Err(E::custom("expected a list of sides such as [16, 16], or a list of such lists")),
        }
    }

    fn sides<E: de::Error>(self) -> Result<Vec<usize>, E> {
        let side = |entry: Self| match entry.control()? {
            Control::Number(side) if side.fract() == 0.0 && side >= 0.0 => Ok(side as usize),
            Control::Number(side) => Err(E::custom(format!("expected a whole number from 2, found {side}"))),
            Control::Expression(text) => Err(E::custom(format!("expected a whole number, found {text:?}"))),
        };
        self.entries()?.into_iter().map(side).collect()
    }
}

impl<'de> Deserialize<'de> for Control {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Form::deserialize(deserializer)?.control()
    }
}

impl<'de> Deserialize<'de> for Sites {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = Form::deserialize(deserializer)?.entries()?;
        match entries.first() {
            Some(Form::List(_)) => {
                entries.into_iter().map(Form::sides).collect::<Result<_, _>>().map(Self::Several)
            }
            _ => Form::List(entries).sides().map(Self::One),
        }
    }
}

/// Tells the schema of [`Temperatures`] that a single one needs no brackets.
fn admit_one(schema: &mut schemars::Schema) {
    let one = serde_json::json!({ "description": "A single one.", "$ref": "#/$defs/Control" });
    schema
        .get_mut("anyOf")
        .and_then(|forms| forms.as_array_mut())
        .into_iter()
        .for_each(|forms| forms.insert(0, one.clone()));
}

impl<'de> Deserialize<'de> for Temperatures {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Form::deserialize(deserializer)? {
            Form::Single(control) => Ok(Self::List(vec![control])),
            Form::List(entries) => {
                entries.into_iter().map(Form::control).collect::<Result<_, _>>().map(Self::List)
            }
            Form::Range(range) => Ok(Self::Range(range)),
        }
    }
}

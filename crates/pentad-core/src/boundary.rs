//! The table of a box's faces, which is the same for every solver but for what a face can be.

/// The keys of the table: `all`, the axes, and then the lower and the upper face of each.
pub const KEYS: [&str; 10] = ["all", "x", "y", "z", "x_min", "x_max", "y_min", "y_max", "z_min", "z_max"];

/// The key of one face.
pub fn face_key(axis: usize, side: usize) -> &'static str {
    KEYS[4 + 2 * axis + side]
}

/// Defines a solver's `Boundary` over its `Face`, which has a variant `Periodic`. The literal is its
/// name in the schema.
#[macro_export]
macro_rules! boundary_table {
    ($Face:ident, $name:literal) => {
        /// The faces of the domain. The more specific key wins, and the default is periodic.
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[schemars(rename = $name)]
        #[non_exhaustive]
        pub struct Boundary {
            /// Every face.
            pub all: Option<$Face>,
            /// Both faces across x.
            pub x: Option<$Face>,
            /// Both faces across y.
            pub y: Option<$Face>,
            /// Both faces across z.
            pub z: Option<$Face>,
            /// The lower face across x.
            pub x_min: Option<$Face>,
            /// The upper face across x.
            pub x_max: Option<$Face>,
            /// The lower face across y.
            pub y_min: Option<$Face>,
            /// The upper face across y.
            pub y_max: Option<$Face>,
            /// The lower face across z.
            pub z_min: Option<$Face>,
            /// The upper face across z.
            pub z_max: Option<$Face>,
        }

        impl Boundary {
            /// Periodic on every face.
            pub fn new() -> Self {
                Self::default()
            }

            $crate::setters!(
                all: $Face, x: $Face, y: $Face, z: $Face, x_min: $Face, x_max: $Face, y_min: $Face,
                y_max: $Face, z_min: $Face, z_max: $Face
            );

            /// Every entry, in the order of the keys.
            pub(crate) fn entries(&mut self) -> [&mut Option<$Face>; 10] {
                let Self { all, x, y, z, x_min, x_max, y_min, y_max, z_min, z_max } = self;
                [all, x, y, z, x_min, x_max, y_min, y_max, z_min, z_max]
            }

            /// The most specific entry that is given for a face, and its key.
            pub(crate) fn given(&self, axis: usize, side: usize) -> Option<(&'static str, &$Face)> {
                let Self { all, x, y, z, x_min, x_max, y_min, y_max, z_min, z_max } = self;
                let entries = [all, x, y, z, x_min, x_max, y_min, y_max, z_min, z_max];
                let entry = |index: usize| Some(($crate::boundary::KEYS[index], entries[index].as_ref()?));
                [4 + 2 * axis + side, 1 + axis, 0].into_iter().find_map(entry)
            }

            /// What holds at a face, and the key that says so or would.
            pub(crate) fn face(&self, axis: usize, side: usize) -> (&'static str, &$Face) {
                self.given(axis, side).unwrap_or(($crate::boundary::face_key(axis, side), &$Face::Periodic))
            }

            /// A key that is given for this axis or one of its faces.
            pub(crate) fn key_along(&self, axis: usize) -> Option<&'static str> {
                (0..2).filter_map(|side| Some(self.given(axis, side)?.0)).find(|&key| key != "all")
            }
        }

        impl From<$Face> for Boundary {
            fn from(face: $Face) -> Self {
                Self::new().all(face)
            }
        }
    };
}

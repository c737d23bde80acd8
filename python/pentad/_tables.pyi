"""Made from the Rust settings: PENTAD_REFRESH=1 pytest python/tests/test_settings.py"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

from typing_extensions import Required

from ._arrays import Array
from ._settings import Settings

__all__ = ["Coupling", "Fluid", "Particles", "Poisson", "Qcd", "Spins"]

_Precision: TypeAlias = Literal["f32"] | Literal["f64"]

class _RunKeys(TypedDict, total=False):
    steps: int | None
    time: float | None
    until_steady: float | None
    from_: str | PathLike[str] | None
    precision: _Precision | None
    seed: int | None

_Schedule: TypeAlias = int | _ScheduleTimeTable | _ScheduleLogTable | Literal["never"] | str

class _ScheduleTimeTable(TypedDict, total=False):
    time: Required[float]

class _ScheduleLogTable(TypedDict, total=False):
    log: Required[int]

_TrajectoryFormat: TypeAlias = Literal["gsd"] | Literal["dump"] | Literal["xyz"]

class _OutputKeys(TypedDict, total=False):
    series_every: _Schedule | None
    fields_every: _Schedule | None
    trajectory_format: _TrajectoryFormat | None
    checkpoint_every: _Schedule | None
    final: bool | None
    report: bool | None

class _TuningKeys(TypedDict, total=False):
    steps_per_pass: int | None
    tile: Sequence[int] | Array | None
    march: int | None
    split: Sequence[int] | Array | None

_Lattice: TypeAlias = Literal["D2Q9"] | Literal["D3Q19"] | Literal["D3Q27"]

_Collision: TypeAlias = Literal["bgk"] | Literal["trt"] | Literal["regularized"] | Literal["cumulant"]

_Storage: TypeAlias = Literal["f16"] | Literal["f32"] | Literal["f64"]

_Vector: TypeAlias = Sequence[_Value] | Array | _VectorTable | PathLike[str]

_Value: TypeAlias = float | str | _ValueTable | PathLike[str] | Array

_ArraySource: TypeAlias = str | _ArraySourceTable

_ArrayName: TypeAlias = str | int

class _ArraySourceTable(TypedDict, total=False):
    file: Required[str | PathLike[str]]
    array: Required[_ArrayName]

class _ValueTable(TypedDict, total=False):
    file: Required[_ArraySource | PathLike[str] | Array]
    array: _ArrayName | None

class _VectorTable(TypedDict, total=False):
    file: Required[_ArraySource | PathLike[str] | Array]
    array: _ArrayName | None

_Heat: TypeAlias = _HeatTable

_HeatBoundary: TypeAlias = _HeatBoundaryTable | _HeatCondition

_HeatCondition: TypeAlias = _HeatConditionValueTable | _HeatConditionFluxTable | _HeatConditionGradientTable

class _HeatConditionValueTable(TypedDict, total=False):
    value: Required[_Value]

class _HeatConditionFluxTable(TypedDict, total=False):
    flux: Required[_Value]

class _HeatConditionGradientTable(TypedDict, total=False):
    gradient: Required[_Value]

class _HeatBoundaryTable(TypedDict, total=False):
    all: _HeatCondition | None
    x: _HeatCondition | None
    y: _HeatCondition | None
    z: _HeatCondition | None
    x_min: _HeatCondition | None
    x_max: _HeatCondition | None
    y_min: _HeatCondition | None
    y_max: _HeatCondition | None
    z_min: _HeatCondition | None
    z_max: _HeatCondition | None

class _HeatTable(TypedDict, total=False):
    diffusivity: Required[float]
    specific_heat: float | None
    buoyancy: Sequence[float] | Array | None
    reference: float | None
    initial: _Value | None
    source: _Value | None
    turbulent_prandtl: float | None
    step_every: int | None
    boundary: _HeatBoundary | None
    bodies: Mapping[str, _HeatCondition] | None

_Sponge: TypeAlias = _SpongeTable

class _SpongeTable(TypedDict, total=False):
    faces: Required[Sequence[str] | Array]
    thickness: Required[float]
    velocity: Sequence[float] | Array | None

_InflowTurbulence: TypeAlias = _InflowTurbulenceTable

class _InflowTurbulenceTable(TypedDict, total=False):
    intensity: Required[float]
    length: float | None

_Length: TypeAlias = int | _LengthTimeTable

class _LengthTimeTable(TypedDict, total=False):
    time: Required[float]

_Initial: TypeAlias = _InitialTable

class _InitialTable(TypedDict, total=False):
    density: _Value | None
    pressure: _Value | None
    velocity: _Vector | None

_Boundary: TypeAlias = _BoundaryTable | _Face

_Face: TypeAlias = (
    Literal["periodic"]
    | _FaceWallTable
    | Literal["wall"]
    | Literal["slip"]
    | _FaceVelocityTable
    | _FacePressureTable
    | Literal["outflow"]
)

class _FaceWallWallTable(TypedDict, total=False):
    velocity: _Vector | None

class _FaceWallTable(TypedDict, total=False):
    wall: Required[_FaceWallWallTable]

class _FaceVelocityTable(TypedDict, total=False):
    velocity: Required[_Vector]

class _FacePressureTable(TypedDict, total=False):
    pressure: Required[_Value]

class _BoundaryTable(TypedDict, total=False):
    all: _Face | None
    x: _Face | None
    y: _Face | None
    z: _Face | None
    x_min: _Face | None
    x_max: _Face | None
    y_min: _Face | None
    y_max: _Face | None
    z_min: _Face | None
    z_max: _Face | None

_Body: TypeAlias = _BodyTable

_Shape: TypeAlias = (
    _ShapeCircleTable
    | _ShapeSphereTable
    | _ShapeBoxTable
    | _ShapeCylinderTable
    | _ShapeExpressionTable
    | _ShapeMaskTable
    | _ShapeScanTable
    | _ShapeMeshTable
)

class _ShapeCircleCircleTable(TypedDict, total=False):
    center: Required[Sequence[float] | Array]
    radius: Required[float]

class _ShapeCircleTable(TypedDict, total=False):
    circle: Required[_ShapeCircleCircleTable]

class _ShapeSphereSphereTable(TypedDict, total=False):
    center: Required[Sequence[float] | Array]
    radius: Required[float]

class _ShapeSphereTable(TypedDict, total=False):
    sphere: Required[_ShapeSphereSphereTable]

class _ShapeBoxBoxTable(TypedDict, total=False):
    min: Required[Sequence[float] | Array]
    max: Required[Sequence[float] | Array]

class _ShapeBoxTable(TypedDict, total=False):
    box: Required[_ShapeBoxBoxTable]

class _ShapeCylinderCylinderTable(TypedDict, total=False):
    center: Required[Sequence[float] | Array]
    axis: Required[Sequence[float] | Array]
    radius: Required[float]
    length: float | None

class _ShapeCylinderTable(TypedDict, total=False):
    cylinder: Required[_ShapeCylinderCylinderTable]

class _ShapeExpressionTable(TypedDict, total=False):
    expression: Required[str]

class _ShapeMaskMaskTable(TypedDict, total=False):
    file: Required[_ArraySource | PathLike[str] | Array]
    array: _ArrayName | None
    invert: bool | None

class _ShapeMaskTable(TypedDict, total=False):
    mask: Required[_ShapeMaskMaskTable | PathLike[str] | Array]

_Scan: TypeAlias = _ScanTable | PathLike[str] | Array

_Voxel: TypeAlias = (
    Literal["u8"]
    | Literal["u16"]
    | Literal["u16_be"]
    | Literal["i16"]
    | Literal["i16_be"]
    | Literal["f32"]
    | Literal["f32_be"]
)

_Axis: TypeAlias = Literal["x"] | Literal["y"] | Literal["z"]

class _ScanTable(TypedDict, total=False):
    file: Required[_ArraySource | PathLike[str] | Array]
    array: _ArrayName | None
    raw: _Voxel | None
    threshold: float | None
    label: float | None
    invert: bool | None
    mirror: Sequence[_Axis] | Array | None

class _ShapeScanTable(TypedDict, total=False):
    scan: Required[_Scan]

_Mesh: TypeAlias = _MeshTable | PathLike[str] | Array

class _MeshTable(TypedDict, total=False):
    file: Required[_ArraySource | PathLike[str] | Array]
    scale: float | None
    length: float | None
    rotate: Sequence[float] | Array | None
    translate: Sequence[float] | Array | None
    center: Sequence[float] | Array | None
    invert: bool | None
    sheet: bool | None

class _ShapeMeshTable(TypedDict, total=False):
    mesh: Required[_Mesh]

_Motion: TypeAlias = _MotionTable

_AngularVelocity: TypeAlias = Sequence[_Value] | Array | _Value

class _MotionTable(TypedDict, total=False):
    velocity: Sequence[_Value] | Array | None
    angular_velocity: _AngularVelocity | None
    center: Sequence[float] | Array | None

class _BodyTable(TypedDict, total=False):
    shape: Required[_Shape]
    reference_area: float | None
    reference_length: float | None
    drag_direction: Sequence[float] | Array | None
    lift_direction: Sequence[float] | Array | None
    torque_center: Sequence[float] | Array | None
    motion: _Motion | None

_Average: TypeAlias = _AverageTable

class _AverageTable(TypedDict, total=False):
    start: _Length | None
    every: _Length | None

_DerivedField: TypeAlias = Literal["vorticity"] | Literal["q_criterion"]

_Extract: TypeAlias = _ExtractTable

class _ExtractTable(TypedDict, total=False):
    x: float | None
    y: float | None
    z: float | None
    min: Sequence[float] | Array | None
    max: Sequence[float] | Array | None
    stride: int | None
    fields: Sequence[str] | Array | None
    every: _Length | None
    film: str | None

_Plane: TypeAlias = _PlaneTable

class _PlaneTable(TypedDict, total=False):
    center: Required[Sequence[float] | Array]
    normal: Required[Sequence[float] | Array]
    radius: float | None

_Sites: TypeAlias = Sequence[int] | Array | Sequence[Sequence[int] | Array]

_Temperatures: TypeAlias = _Control | Sequence[_Control] | Array | _Range

_Control: TypeAlias = float | str

_Range: TypeAlias = _RangeTable

_RangeTable = TypedDict(
    "_RangeTable",
    {
        "from": Required[float | PathLike[str]],
        "to": Required[float],
        "count": Required[int],
        "geometric": bool | None,
    },
    total=False,
)

_Bonds: TypeAlias = (
    Literal["ferromagnet"]
    | Literal["antiferromagnet"]
    | _BondsRandomTable
    | Literal["random"]
    | _BondsFileTable
    | PathLike[str]
    | Array
)

class _BondsRandomRandomTable(TypedDict, total=False):
    negative: float | None

class _BondsRandomTable(TypedDict, total=False):
    random: Required[_BondsRandomRandomTable]

class _BondsFileTable(TypedDict, total=False):
    file: Required[_ArraySource | PathLike[str] | Array]

_Update: TypeAlias = (
    Literal["auto"]
    | Literal["metropolis"]
    | Literal["heat_bath"]
    | Literal["swendsen_wang"]
    | Literal["wolff"]
)

_Start: TypeAlias = (
    Literal["auto"] | Literal["random"] | Literal["aligned"] | Literal["down"] | Literal["staggered"]
)

_Spacing: TypeAlias = float | Sequence[float] | Array

_LengthUnit: TypeAlias = Literal["angstrom"] | Literal["bohr"] | Literal["nanometer"]

_Centering: TypeAlias = Literal["cell"] | Literal["node"]

_PoissonKernel: TypeAlias = Literal["fd2"] | Literal["spectral"]

_Charges: TypeAlias = _ChargesTable | PathLike[str] | Array

class _ChargesTable(TypedDict, total=False):
    file: _ArraySource | PathLike[str] | Array | None
    array: _ArrayName | None
    column: str | None
    points: Sequence[Sequence[float] | Array] | Array | None
    order: int | None
    padding: float | None

_PoissonBoundary: TypeAlias = _PoissonBoundaryTable | _PoissonFace

_PoissonFace: TypeAlias = (
    Literal["periodic"] | Literal["open"] | _PoissonFaceValueTable | _PoissonFaceGradientTable
)

class _PoissonFaceValueTable(TypedDict, total=False):
    value: Required[_Value]

class _PoissonFaceGradientTable(TypedDict, total=False):
    gradient: Required[_Value]

class _PoissonBoundaryTable(TypedDict, total=False):
    all: _PoissonFace | None
    x: _PoissonFace | None
    y: _PoissonFace | None
    z: _PoissonFace | None
    x_min: _PoissonFace | None
    x_max: _PoissonFace | None
    y_min: _PoissonFace | None
    y_max: _PoissonFace | None
    z_min: _PoissonFace | None
    z_max: _PoissonFace | None

_GridFormat: TypeAlias = Literal["vtk"] | Literal["cube"] | Literal["dx"]

_ParticleLattice: TypeAlias = (
    _ParticleLatticeFccTable
    | _ParticleLatticeBccTable
    | _ParticleLatticeCubicTable
    | _ParticleLatticeSquareTable
    | _ParticleLatticeHexagonalTable
)

_Cells: TypeAlias = _CellsTable

class _CellsTable(TypedDict, total=False):
    cells: Required[Sequence[int] | Array]
    density: Required[float]

class _ParticleLatticeFccTable(TypedDict, total=False):
    fcc: Required[_Cells]

class _ParticleLatticeBccTable(TypedDict, total=False):
    bcc: Required[_Cells]

class _ParticleLatticeCubicTable(TypedDict, total=False):
    cubic: Required[_Cells]

class _ParticleLatticeSquareTable(TypedDict, total=False):
    square: Required[_Cells]

class _ParticleLatticeHexagonalTable(TypedDict, total=False):
    hexagonal: Required[_Cells]

_ParticleArrays: TypeAlias = _ParticleArraysTable

class _ParticleArraysTable(TypedDict, total=False):
    position: Required[_ArraySource | PathLike[str] | Array]
    velocity: _ArraySource | PathLike[str] | Array | None
    type: _ArraySource | PathLike[str] | Array | None
    mass: _ArraySource | PathLike[str] | Array | None
    bonds: _ArraySource | PathLike[str] | Array | None
    angles: _ArraySource | PathLike[str] | Array | None

_ParticleBoundary: TypeAlias = _ParticleBoundaryTable | _Bound

_Bound: TypeAlias = Literal["periodic"] | Literal["wall"]

class _ParticleBoundaryTable(TypedDict, total=False):
    all: _Bound | None
    x: _Bound | None
    y: _Bound | None
    z: _Bound | None

_Units: TypeAlias = Literal["reduced"] | Literal["real"] | Literal["metal"]

_Integrator: TypeAlias = (
    Literal["velocity_verlet"] | Literal["kick_drift"] | _IntegratorFireTable | Literal["fire"]
)

class _IntegratorFireFireTable(TypedDict, total=False):
    tolerance: float | None

class _IntegratorFireTable(TypedDict, total=False):
    fire: Required[_IntegratorFireFireTable]

_Thermostat: TypeAlias = _ThermostatLangevinTable | _ThermostatBussiTable

_ParticleGroup: TypeAlias = _ParticleGroupTypesTable

_TypeName: TypeAlias = int | str

class _ParticleGroupTypesTable(TypedDict, total=False):
    types: Required[Sequence[_TypeName] | Array]

class _ThermostatLangevinLangevinTable(TypedDict, total=False):
    temperature: Required[_Value]
    coupling_time: float | None
    group: _ParticleGroup | None

class _ThermostatLangevinTable(TypedDict, total=False):
    langevin: Required[_ThermostatLangevinLangevinTable]

class _ThermostatBussiBussiTable(TypedDict, total=False):
    temperature: Required[_Value]
    coupling_time: float | None
    every: _Length | None
    group: _ParticleGroup | None

class _ThermostatBussiTable(TypedDict, total=False):
    bussi: Required[_ThermostatBussiBussiTable]

_Barostat: TypeAlias = _BarostatTable

class _BarostatTable(TypedDict, total=False):
    pressure: Required[_Value]
    coupling_time: float | None
    compressibility: float | None
    every: _Length | None

_Pair: TypeAlias = _PairTable

_LennardJones: TypeAlias = _LennardJonesTable

class _LennardJonesTable(TypedDict, total=False):
    epsilon: Required[float]
    sigma: Required[float]
    cutoff: Required[float]

_Wca: TypeAlias = _WcaTable

class _WcaTable(TypedDict, total=False):
    epsilon: Required[float]
    sigma: Required[float]

_Yukawa: TypeAlias = _YukawaTable

class _YukawaTable(TypedDict, total=False):
    strength: Required[float]
    kappa: Required[float]
    cutoff: Required[float]

_Repulsion: TypeAlias = _RepulsionTable

class _RepulsionTable(TypedDict, total=False):
    cutoff: Required[float]
    compliance: float | None
    min_distance: float | None

_Table: TypeAlias = _TableTable | PathLike[str] | Array

class _TableTable(TypedDict, total=False):
    file: Required[_ArraySource | PathLike[str] | Array]
    cutoff: float | None
    section: str | None
    as_written: bool | None
    array: _ArrayName | None

_Formula: TypeAlias = _FormulaTable

class _FormulaTable(TypedDict, total=False):
    energy: Required[str]
    cutoff: Required[float]

_Shift: TypeAlias = Literal["none"] | Literal["energy"] | Literal["force"]

class _PairTable(TypedDict, total=False):
    types: Sequence[_TypeName] | Array | None
    lennard_jones: _LennardJones | None
    wca: _Wca | None
    yukawa: _Yukawa | None
    repulsion: _Repulsion | None
    table: _Table | None
    expression: _Formula | None
    ideal: bool | None
    shift: _Shift | None
    tail_correction: bool | None

_Mixing: TypeAlias = Literal["lorentz_berthelot"] | Literal["geometric"]

_Bond: TypeAlias = _BondTable

_HarmonicBond: TypeAlias = _HarmonicBondTable

class _HarmonicBondTable(TypedDict, total=False):
    stiffness: Required[float]
    length: Required[float]

_Fene: TypeAlias = _FeneTable

class _FeneTable(TypedDict, total=False):
    stiffness: Required[float]
    max_length: Required[float]

class _BondTable(TypedDict, total=False):
    type: _TypeName | None
    harmonic: _HarmonicBond | None
    fene: _Fene | None
    wca: _Wca | None

_Angle: TypeAlias = _AngleTable

_HarmonicAngle: TypeAlias = _HarmonicAngleTable

class _HarmonicAngleTable(TypedDict, total=False):
    stiffness: Required[float]
    degrees: Required[float]

_Cosine: TypeAlias = _CosineStiffnessTable

class _CosineStiffnessTable(TypedDict, total=False):
    stiffness: Required[float]

class _AngleTable(TypedDict, total=False):
    type: _TypeName | None
    harmonic: _HarmonicAngle | None
    cosine: _Cosine | None

_RadialDistribution: TypeAlias = _RadialDistributionTable

class _RadialDistributionTable(TypedDict, total=False):
    range: float | None
    bins: int | None
    every: _Length | None

_Files: TypeAlias = Sequence[_ArraySource | PathLike[str] | Array] | Array | _ArraySource | PathLike[str]

_Generated: TypeAlias = Literal["unit"] | _GeneratedRandomTable | Literal["random"]

class _GeneratedRandomRandomTable(TypedDict, total=False):
    spread: float | None
    configurations: int | None

class _GeneratedRandomTable(TypedDict, total=False):
    random: Required[_GeneratedRandomRandomTable]

_LinkStorage: TypeAlias = (
    Literal["18"] | Literal["12"] | Literal["8"] | Literal["16-bit"] | Literal[18] | Literal[12] | Literal[8]
)

_Quarks: TypeAlias = _QuarksTable

_QuarkAction: TypeAlias = Literal["naive"] | Literal["asqtad"] | Literal["hisq"]

class _QuarksTable(TypedDict, total=False):
    action: Required[_QuarkAction]
    u0: float | None
    path_coefficients: Sequence[float] | Array | None

_QuarkSolver: TypeAlias = _QuarkSolverTable

class _QuarkSolverTable(TypedDict, total=False):
    mixed: bool | None
    max_iterations: int | None

_Pion: TypeAlias = _PionTable

_Masses: TypeAlias = Sequence[_Mass] | Array | _Mass

_Mass: TypeAlias = float | _MassTable

class _MassTable(TypedDict, total=False):
    mass: Required[float]
    naik: Required[float]

_PionSource: TypeAlias = Literal["point"] | Literal["random_wall"]

class _PionTable(TypedDict, total=False):
    mass: Required[_Masses]
    tolerance: float | None
    source: _PionSource | None
    slice: int | None
    vectors: int | None

_Condensate: TypeAlias = _CondensateTable

class _CondensateTable(TypedDict, total=False):
    mass: Required[_Masses]
    tolerance: float | None
    vectors: int | None

_Flow: TypeAlias = _FlowTable

_FlowAction: TypeAlias = Literal["wilson"] | Literal["symanzik"]

class _FlowTable(TypedDict, total=False):
    action: _FlowAction | None
    step: float | None
    time: Required[float]

_FermionForce: TypeAlias = _FermionForceTable

class _FermionForceTable(TypedDict, total=False):
    quarks: _ArraySource | PathLike[str] | Array | None
    momenta: _ArraySource | PathLike[str] | Array | None
    step: Required[float]
    weights: Sequence[float] | Array | None
    path_coefficients: Sequence[float] | Array | None

_QuarkOperator: TypeAlias = _QuarkOperatorTable

class _QuarkOperatorTable(TypedDict, total=False):
    quarks: _ArraySource | PathLike[str] | Array | None
    vectors: int | None
    even_only: bool | None

_Propagator: TypeAlias = _PropagatorTable

class _PropagatorTable(TypedDict, total=False):
    quarks: _ArraySource | PathLike[str] | Array | None
    vectors: int | None
    mass: Required[_Mass]
    tolerance: float | None

_PerType: TypeAlias = float | Sequence[float] | Array

class Fluid(Settings):
    """A weakly compressible fluid on a uniform grid, solved by the lattice Boltzmann method.

    Without `size` all values are in lattice units, where a cell's side and a time step are 1.

    Parameters
    ----------
    lattice
        The set of velocities, which also fixes the number of dimensions.
        Choices: 'D2Q9', 'D3Q19', 'D3Q27'.
    cells
        The number of cells along each axis, x first.
    size
        The length of the domain along each axis. It selects physical units; cells must be square.
    collision
        The collision operator. The default is TRT, or one for fast flows where the Reynolds number of a
        cell is above 20.
        Choices: 'bgk', 'trt', 'regularized', 'cumulant'.
    smagorinsky
        The constant of Smagorinsky's eddy viscosity, which stands for the eddies that are smaller than
        a cell. The default is 0.1 where the Reynolds number of a cell is above 100, and else 0.
    magic
        TRT's magic parameter. The default, 3/16, puts straight walls exactly half-way between cells.
        With a flow through a face, the default falls smoothly towards equal rates as a cell's Reynolds
        number grows.
    storage
        How the populations rest in memory. The default is the run's precision.
        Choices: 'f16', 'f32', 'f64'.
    in_place
        Whether a GPU streams a 3D grid in place, which is slower and takes 1.15 sets of populations for
        2. By default it does where two do not fit. The results are the same.
    viscosity
        The kinematic viscosity. In lattice units, give this or `omega`.
    apparent_viscosity
        The kinematic viscosity as a formula in `shear_rate`. `viscosity` is then its typical value,
        from which the time step follows.
    omega
        The relaxation rate, between 0 and 2. In physical units it fixes the time step, in place of
        `mach`.
    mach
        The Mach number of `reference_velocity`. It fixes the time step in physical units. The default
        is 0.1 or less, so that compressibility costs under 1%.
    density
        The reference density, which the fluid has at `reference_pressure`. The default is 1.
    temperature
        kT, as an energy in the case's units. It gives the fluid thermal fluctuations.
    reference_pressure
        The pressure of the fluid at rest, in the middle of the domain. The default follows from the
        outlet's pressure, or else the initial one, or is 0.
    reference_velocity
        The speed in the Mach, Reynolds and Strouhal numbers and in the force coefficients. The default
        is the inflow's highest speed, or else a wall's. A flow that a force or a pressure drives takes
        its mean velocity, and any other the highest speed at the start.
    reference_length
        The length in the Reynolds number, and the first body's `reference_length` unless that is given.
        The default is the first body's, or the domain's shortest side.
    force
        A force per unit volume of fluid.
    hydrostatic
        Whether a constant force towards a wall, such as gravity, changes only the pressure, as in a
        liquid. That is the default. With `false` it compresses the lattice's gas.
    heat
        A temperature or a concentration that the flow carries, and its buoyancy.
    sponge
        Layers that absorb sound and vortices.
    inflow_turbulence
        Turbulence at the face with the largest inflow.
    burn_in
        A time that comes before that of `[run]` and is left out of the means. By default none is added,
        and the means leave out the transient that the samples show.
    measure_every
        The time between the samples that serve the means, the test for a steady state and the test for
        divergence. The default follows from the sizes of the grid and the bodies.
    initial
        The state at the start. The default is rest, at the reference density.
    boundary
        The faces of the domain.
    bodies
        Solid bodies, by name.
    probes
        Points at which the pressure and the velocity are recorded, as `name = [x, y]`.
    average
        Gathers time averages and Reynolds stresses in every cell.
    derived_fields
        More fields for `final/`, the snapshots and `field`.
    extracts
        Slices, lines and coarser copies of the fields, by name.
    planes
        Planes through which the flux is measured, by name.
    surfaces
        The names of the bodies whose surfaces go to `final/`, with the pressure and the shear stress on
        them.
    """

    def __init__(
        self,
        *,
        lattice: _Lattice,
        cells: Sequence[int] | Array,
        size: Sequence[float] | Array | None = None,
        collision: _Collision | None = None,
        smagorinsky: float | None = None,
        magic: float | None = None,
        storage: _Storage | None = None,
        in_place: bool | None = None,
        viscosity: float | None = None,
        apparent_viscosity: str | None = None,
        omega: float | None = None,
        mach: float | None = None,
        density: float | None = None,
        temperature: float | None = None,
        reference_pressure: float | None = None,
        reference_velocity: float | None = None,
        reference_length: float | None = None,
        force: _Vector | None = None,
        hydrostatic: bool | None = None,
        heat: _Heat | None = None,
        sponge: _Sponge | None = None,
        inflow_turbulence: _InflowTurbulence | None = None,
        burn_in: _Length | None = None,
        measure_every: _Length | None = None,
        initial: _Initial | None = None,
        boundary: _Boundary | None = None,
        bodies: Mapping[str, _Body] | None = None,
        probes: Mapping[str, Sequence[float] | Array] | None = None,
        average: _Average | None = None,
        derived_fields: Sequence[_DerivedField] | Array | None = None,
        extracts: Mapping[str, _Extract] | None = None,
        planes: Mapping[str, _Plane] | None = None,
        surfaces: Sequence[str] | Array | None = None,
    ) -> None: ...

class Spins(Settings):
    """Ising spins on periodic lattices, with H = −Σ J s s′ − h Σ s. A step is one sweep.

    Parameters
    ----------
    sites
        The lattice, or several.
    temperatures
        The temperatures, in units of J. All are simulated at once.
    field
        The field h.
    bonds
        The couplings J.
        Choices: 'ferromagnet', 'antiferromagnet', {'random': ...}, {'file': ...}.
    update
        How the spins change.
        Choices: 'auto', 'metropolis', 'heat_bath', 'swendsen_wang', 'wolff'.
    clusters
        The clusters that Wolff's update flips in a sweep. The default is 8.
    start
        The first state.
        Choices: 'auto', 'random', 'aligned', 'down', 'staggered'.
    burn_in
        Sweeps that come before those of `[run]` and are not measured. Without it, the means leave out
        the transient that the measurements show.
    measure_every
        Sweeps between measurements. The default is 1.
    tempering_every
        Sweeps between attempts to swap neighbouring temperatures. The default is no tempering.
    replicas
        Independent copies of each sample at each temperature. The default is 1, or 2 for a glass, whose
        overlap needs at least two.
    samples
        The number of disorder samples of random bonds. The default is 1.
    first_sample
        The identity of the first sample, so that several jobs can share one seed. The default is 0.
    """

    def __init__(
        self,
        *,
        sites: _Sites,
        temperatures: _Temperatures,
        field: _Control | None = None,
        bonds: _Bonds | None = None,
        update: _Update | None = None,
        clusters: int | None = None,
        start: _Start | None = None,
        burn_in: _Length | None = None,
        measure_every: _Length | None = None,
        tempering_every: _Length | None = None,
        replicas: int | None = None,
        samples: int | None = None,
        first_sample: int | None = None,
    ) -> None: ...

class Poisson(Settings):
    """The potential of a charge density on a uniform grid: −permittivity · Laplacian(potential) = source.

    The grid follows from `cells` with `size` or `spacing`, or from the source's file. The case needs no
    `[run]`.

    Parameters
    ----------
    cells
        The number of values along each of one to three axes, x first: of cells, or of nodes with node
        centering. The default is the source file's.
    size
        The length of the domain along each axis, from face to face.
    spacing
        The distance between values, in place of `size`. The default is the source file's, or with
        `cells` 1.
    origin
        The position of the domain's lowest corner, in the coordinates that expressions, point charges
        and grid files share. The default is that of the files or of `charges.padding`, or 0.
    length_unit
        The unit of the case's lengths. Files in another one are converted, and keep their charge. The
        default is that of the files, which must then agree.
        Choices: 'angstrom', 'bohr', 'nanometer'.
    centering
        Where the values lie. The default is `"cell"`. It must be given if a file's points carry charge
        up to a wall.
        Choices: 'cell', 'node'.
    kernel
        The discrete Laplacian.
        Choices: 'fd2', 'spectral'.
    permittivity
        The permittivity. The default is 1, which makes a point charge's potential q / 4πr.
    screening_length
        The Debye length, which adds permittivity · potential / screening_length² to the left side.
    source
        The charge density. Its file may be `.npy`, `.npz`, Gaussian cube, OpenDX or VTK.
    charges
        Point charges, which are spread on the grid and added to the source.
    boundary
        The faces of the domain. Those left out are open where the `pbc` of the charges' file says so.
    formats
        The formats in which `final/` gets the potential and the field, besides `.npy`.
    """

    def __init__(
        self,
        *,
        cells: Sequence[int] | Array | None = None,
        size: Sequence[float] | Array | None = None,
        spacing: _Spacing | None = None,
        origin: Sequence[float] | Array | None = None,
        length_unit: _LengthUnit | None = None,
        centering: _Centering | None = None,
        kernel: _PoissonKernel | None = None,
        permittivity: float | None = None,
        screening_length: float | None = None,
        source: _Value | None = None,
        charges: _Charges | None = None,
        boundary: _PoissonBoundary | None = None,
        formats: Sequence[_GridFormat] | Array | None = None,
    ) -> None: ...

class Particles(Settings):
    """Molecular dynamics with short-range forces. The start is one of `file`, `lattice` and `arrays`.

    Parameters
    ----------
    file
        A LAMMPS data or dump file, extended XYZ, GSD or CSV. The last frame is the start.
    lattice
        A crystal to start from.
        Choices: {'fcc': ...}, {'bcc': ...}, {'cubic': ...}, {'square': ...}, {'hexagonal': ...}.
    arrays
        Arrays to start from. They need `box`.
    dimensions
        2 or 3. The default is that of the start.
    box
        The sides of the box. The default is the file's, or the crystal's, which is centred in a larger
        box.
    boundary
        What bounds each axis. The default is periodic, or what the file says.
    units
        The units of every number. The default is the file's, or reduced units.
        Choices: 'reduced', 'real', 'metal'.
    composition
        The share of each type on a lattice, such as `[0.8, 0.2]`. Places are drawn from the seed.
    chain_length
        Joins the sites of a simple cubic or square lattice into chains of so many beads.
    masses
        The mass of each type. The default is the file's, or in real and metal units that of each
        element that it names. Otherwise it is 1.
    initial_temperature
        Draws velocities with exactly this temperature and no momentum. The default is the start's
        velocities, or rest. After `run.from` it applies if it differs from that run's, or if all
        particles are at rest.
    time_step
        The length of a step. Only FIRE can do without.
    integrator
        How particles move.
        Choices: 'velocity_verlet', 'kick_drift', {'fire': ...}.
    thermostat
        What keeps the temperature. The default is constant energy.
        Choices: {'langevin': ...}, {'bussi': ...}.
    barostat
        Keeps the pressure, by stochastic cell rescaling. It needs a thermostat and a periodic box.
    pair
        The pair potentials. Every pair of types needs one.
    mixing
        How unlike types get a Lennard-Jones or WCA potential from the like ones. The default is not to
        mix, or geometric for a data file's coefficients.
        Choices: 'lorentz_berthelot', 'geometric'.
    cutoff
        The cutoff for a data file's pair coefficients, which LAMMPS keeps in the input script.
    bond
        The potentials of the bonds.
    angle
        The potentials of the angles.
    exclude_bonded
        Whether pair potentials skip bonded particles. The default is `true`, unless all bonds are FENE
        bonds without a core.
    exclusion_depth
        How many bonds apart particles are still skipped, from 1 to 3. The default is 3 with harmonic
        bonds, as in LAMMPS, and 1 with FENE bonds.
    force
        A force on every particle: for each axis, a number or a formula in `x y z t`, `type` and `mass`.
        `type` is the place in the list of types, from 1.
    skin
        What neighbour lists take in beyond the cutoff. It changes the speed and the rounding, and no
        pair is ever missed. The default follows from the density.
    burn_in
        Steps that come before those of `[run]` and are not averaged. With or without them, averages
        leave out the transient that the samples show.
    measure_every
        Steps between the samples of averages. The default is 100, or 10 for up to 1,000 particles in a
        fluid that has a temperature.
    radial_distribution
        Asks for g(r).
    """

    def __init__(
        self,
        *,
        file: str | PathLike[str] | None = None,
        lattice: _ParticleLattice | None = None,
        arrays: _ParticleArrays | None = None,
        dimensions: int | None = None,
        box: Sequence[float] | Array | None = None,
        boundary: _ParticleBoundary | None = None,
        units: _Units | None = None,
        composition: Sequence[float] | Array | None = None,
        chain_length: int | None = None,
        masses: Sequence[float] | Array | None = None,
        initial_temperature: float | None = None,
        time_step: float | None = None,
        integrator: _Integrator | None = None,
        thermostat: _Thermostat | None = None,
        barostat: _Barostat | None = None,
        pair: Sequence[_Pair] | Array | None = None,
        mixing: _Mixing | None = None,
        cutoff: float | None = None,
        bond: Sequence[_Bond] | Array | None = None,
        angle: Sequence[_Angle] | Array | None = None,
        exclude_bonded: bool | None = None,
        exclusion_depth: int | None = None,
        force: Sequence[_Value] | Array | None = None,
        skin: float | None = None,
        burn_in: _Length | None = None,
        measure_every: _Length | None = None,
        radial_distribution: _RadialDistribution | None = None,
    ) -> None: ...

class Qcd(Settings):
    """Measurements on SU(3) gauge configurations, and the staggered quarks' force, operator and
    propagator.

    The plaquette and the Polyakov loop are always measured. A step is one configuration, so the case
    needs no `[run]`.

    Parameters
    ----------
    file
        The configurations: a MILC, NERSC, ILDG or `.npy` file, a pattern such as `"lat.*"`, or a list
        of those. They are sorted by the numbers in their names, and files with the same links count
        once.
    phases_included
        Whether the files' links are multiplied by the staggered phases and the antiperiodic sign in
        time.
    links
        Links that Pentad makes, in place of `file`.
        Choices: 'unit', {'random': ...}.
    extents
        The sites along x, y, z and t, all even. The default is the first file's.
    storage
        How the force and the operator store unitary links. The default is the fastest that is exact.
        Choices: '18', '12', '8', '16-bit'.
    bin
        The configurations in a bin, for errors from a jackknife. Without it, errors allow for the
        autocorrelation that the measurements show.
    quarks
        The quarks' action.
    solver
        How the operator is inverted.
    pion
        The correlator of the Goldstone pion.
    condensate
        The chiral condensate.
    flow
        The gradient flow.
    force
        An update of momenta by the fermion force, on one configuration.
    operator
        The staggered operator D applied to vectors, on one configuration.
    propagator
        The inverse of 2m + D applied to vectors, on one configuration.
    """

    def __init__(
        self,
        *,
        file: _Files | None = None,
        phases_included: bool | None = None,
        links: _Generated | None = None,
        extents: Sequence[int] | Array | None = None,
        storage: _LinkStorage | None = None,
        bin: int | None = None,
        quarks: _Quarks | None = None,
        solver: _QuarkSolver | None = None,
        pion: _Pion | None = None,
        condensate: _Condensate | None = None,
        flow: _Flow | None = None,
        force: _FermionForce | None = None,
        operator: _QuarkOperator | None = None,
        propagator: _Propagator | None = None,
    ) -> None: ...

class Coupling(Settings):
    """Puts the `[particles]` into the `[fluid]`. It takes one of these keys.

    Parameters
    ----------
    friction
        The friction between a particle and the fluid, as a force per velocity: a number, or one for
        each type. The fluid takes the opposite force.
    tracers
        With `true`, the particles only follow the flow. They take no forces, and exert none.
    """

    def __init__(self, *, friction: _PerType | None = None, tracers: bool | None = None) -> None: ...

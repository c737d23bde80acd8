"""Fast physics simulations on a laptop, a GPU or a cluster.

A solver's settings are the keys of its table in a case file, as keyword arguments:

    sim = pentad.Simulation(pentad.Fluid(lattice="D2Q9", cells=(256, 256), omega=1.85))
    sim.step(1000)
    velocity = sim.field("velocity")
"""

from . import _tables, poisson
from ._errors import InputError, PentadWarning, SimulationError
from ._native import VERSION as _VERSION
from ._native import DeviceArray
from ._settings import Settings
from ._simulation import Simulation
from ._tables import *  # noqa: F403

__version__: str = _VERSION

__all__ = [
    "DeviceArray",
    "InputError",
    "PentadWarning",
    "Settings",
    "Simulation",
    "SimulationError",
    "poisson",
]
__all__ += _tables.__all__

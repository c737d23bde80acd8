"""Has NumPy write a gauge field, Pentad convert it, and latqcdtools and NumPy read it back."""

import subprocess
import sys

import numpy as np
from latqcdtools.interfaces.confReader import ILDGReader, NERSCReader

SPACE, TIME = 2, 3
random = np.random.default_rng(1)
shape = (TIME, SPACE, SPACE, SPACE, 4, 3, 3)
links, _ = np.linalg.qr(random.normal(size=shape) + 1j * random.normal(size=shape))
links /= np.linalg.det(links)[..., None, None] ** (1 / 3)
np.save("links.npy", np.asfortranarray(links))


def convert(*arguments: str) -> None:
    subprocess.run([sys.argv[1], "convert", "--force", *arguments], check=True)


for precision, tolerance in [("f32", 3e-7), ("f64", 1e-14)]:
    for reader, name, rows in [
        (NERSCReader, "a.nersc", 2),
        (NERSCReader, "a.nersc", 3),
        (ILDGReader, "a.ildg", 3),
    ]:
        convert("links.npy", name, "--precision", precision, "--rows", str(rows))
        # The reader holds the links against the header's plaquette and link trace.
        field = reader(Ns=SPACE, Nt=TIME, nproc=1).readConf(name)
        found = [field.getLink(x, y, z, t, mu) for t, z, y, x, mu in np.ndindex(shape[:5])]
        np.testing.assert_allclose(np.reshape(found, shape), links, rtol=0, atol=tolerance)
        convert(name, "back.npy", "--precision", precision)
        np.testing.assert_allclose(np.load("back.npy"), links, rtol=0, atol=tolerance)
    print(f"{precision} read back")

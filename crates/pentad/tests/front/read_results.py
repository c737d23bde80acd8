"""Reads a fluid's extracts, surfaces and film with VTK and Pillow, and holds them to the other results."""

import base64
import io
import json
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageSequence
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkFeatureEdges, vtkPolyDataNormals
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLPolyDataReader


def output(algorithm: Any, source: Any) -> Any:
    """What a reader makes of a path, or a filter of a data set."""
    if isinstance(source, Path):
        algorithm.SetFileName(str(source))
    else:
        algorithm.SetInputData(source)
    algorithm.Update()
    return algorithm.GetOutput()


def cell_data(data: Any, name: str) -> Any:
    """An array of the cells."""
    return vtk_to_numpy(data.GetCellData().GetArray(name))


def read_extract(folder: Path, name: str, placement: dict[str, Any]) -> None:
    """Compares the last snapshot with `final/`, and its place with the summary."""
    entries = list(ElementTree.parse(folder / "fields" / name / "fields.pvd").iter("DataSet"))
    image = output(vtkXMLImageDataReader(), folder / "fields" / name / entries[-1].attrib["file"])
    centre = np.reshape(image.GetCell(0).GetBounds(), (3, 2)).mean(1)
    np.testing.assert_allclose(centre[: len(placement["first"])], placement["first"])
    paths = list((folder / "final").glob(f"{name}.*.npy"))
    assert len(paths) == image.GetCellData().GetNumberOfArrays()
    for path in paths:
        field = np.load(path).reshape(image.GetNumberOfCells(), -1)
        seen = cell_data(image, path.suffixes[0][1:]).reshape(len(field), -1)
        np.testing.assert_array_equal(seen[:, : field.shape[1]], field)
    print(f"{name}: {len(entries)} images")


def read_surface(path: Path, force: list[float]) -> None:
    """Compares the facets with VTK's geometry, and the integral of their stresses with the force."""
    surface = output(vtkXMLPolyDataReader(), path)
    area, normal, pressure = (cell_data(surface, name) for name in ["area", "normal", "pressure"])
    sizes = cell_data(output(vtkCellSizeFilter(), surface), "Area" if len(force) == 3 else "Length")
    np.testing.assert_allclose(area.sum(), sizes.sum(), rtol=0.005)
    if len(force) == 3:
        edges, normals = vtkFeatureEdges(), vtkPolyDataNormals()
        edges.ExtractAllEdgeTypesOff()
        edges.BoundaryEdgesOn()
        assert output(edges, surface).GetNumberOfCells() == 0
        normals.ComputeCellNormalsOn()
        normals.ConsistencyOff()
        np.testing.assert_allclose(cell_data(output(normals, surface), "Normals"), normal, atol=1e-4)
    assert np.abs(area @ normal).max() < 1e-12 * area.sum()
    total = area @ (cell_data(surface, "shear_stress") - pressure[:, None] * normal)
    print(path.stem, total, force)
    np.testing.assert_allclose(total[0], force[0], rtol=0.05)
    assert np.linalg.norm(total[: len(force)] - force) < 0.05 * np.linalg.norm(force)
    print(f"{path.stem}: closed")


def read_film(folder: Path) -> None:
    """Decodes each frame of the report's first picture."""
    text = (folder / "report.html").read_text("utf-8").split("base64,")[1].split('"')[0]
    film = Image.open(io.BytesIO(base64.b64decode(text)))
    frames = [frame.tobytes() for frame in ImageSequence.Iterator(film)]
    assert frames[0] != frames[-1]
    print(f"{len(frames)} frames")


for out in map(Path, sys.argv[1:]):
    fluid = json.loads((out / "summary.json").read_text())["fluid"]
    for extract, where in fluid["extracts"].items():
        read_extract(out, extract, where)
    for body, results in fluid["bodies"].items():
        read_surface(out / "final" / f"{body}.vtp", results["force"])
    read_film(out)

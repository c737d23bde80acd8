"""Reads output folders with VTK and NumPy, and asserts that their files agree."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader


def read_back(folder: Path) -> None:
    """Compares the last snapshot with `final/`, and the times with the summary."""
    run = json.loads((folder / "summary.json").read_text())["run"]
    entries = list(ElementTree.parse(folder / "fields/fields.pvd").iter("DataSet"))
    for entry in entries:
        reader = vtkXMLImageDataReader()
        reader.SetFileName(str(folder / "fields" / entry.attrib["file"]))
        reader.Update()
        image = reader.GetOutput()
        time = image.GetFieldData().GetArray("TimeValue").GetValue(0)
        assert time == float(entry.attrib["timestep"])
    assert time == run["time"]

    cells = tuple(points - 1 for points in reversed(image.GetDimensions()) if points > 1)
    fields = sorted((folder / "final").glob("*.npy"))
    assert len(fields) == image.GetCellData().GetNumberOfArrays()
    for path in fields:
        field = np.load(path)
        assert field.shape[: len(cells)] == cells
        seen = vtk_to_numpy(image.GetCellData().GetArray(path.stem)).reshape(*cells, -1)
        field = field.reshape(*cells, -1)
        assert seen.dtype == field.dtype
        np.testing.assert_array_equal(seen[..., : field.shape[-1]], field)
        assert not seen[..., field.shape[-1] :].any()

    series = np.genfromtxt(folder / "series.csv", delimiter=",", names=True)
    assert (series["step"][-1], series["time"][-1]) == (run["steps"], run["time"])
    (populations,) = (folder / "checkpoint").glob("*/populations.npy")
    assert np.load(populations).shape[:-1] == cells
    print(f"{len(entries)} images of {cells} cells, {image.GetSpacing()[0]} wide")


for argument in sys.argv[1:]:
    read_back(Path(argument))

"""Has VTK, NumPy and ASE write grids into the working folder, and prints what each holds as JSON."""

import itertools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import vtk
from ase import Atoms
from ase.io.cube import read_cube, write_cube
from ase.units import Bohr
from vtk.util.numpy_support import numpy_to_vtk

Array = np.ndarray[Any, Any]

SHAPE = (3, 4, 5)
ORIGIN, SPACING = (1.0, -2.0, 0.5), (0.5, 0.25, 2.0)
NUMBERS = itertools.count()
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def ramp(kind: str = "f8", shape: tuple[int, ...] = SHAPE) -> Array:
    """Values that all differ, some of them negative or beyond the signed type."""
    values = np.arange(np.prod(shape)).reshape(shape)
    return {"i": values - 30, "u": values + 150, "f": values / 4 - 3}[kind[0]].astype(kind)


def tell(
    file: str, values: Array, array: str | None = None, first: Any = ORIGIN, spacing: Any = SPACING
) -> None:
    facts = {
        "file": file,
        "array": array,
        "shape": values.shape,
        "values": values.astype(float).ravel().tolist(),
    }
    print(json.dumps({**facts, "place": None if first is None else [*first, *spacing]}))


def named(values: Array, name: str) -> Any:
    array = numpy_to_vtk(values.reshape(-1, *values.shape[3:]), deep=True)
    array.SetName(name)
    return array


def image(values: Array) -> Any:
    grid = vtk.vtkImageData()
    grid.SetDimensions(values.shape[2::-1])
    grid.SetOrigin(ORIGIN)
    grid.SetSpacing(SPACING)
    grid.GetPointData().SetScalars(named(values, "rho"))
    return grid


def save(writer: Any, grid: Any, **settings: object) -> str:
    file = "-".join(map(str, [next(NUMBERS), *settings.values()]))
    writer.SetFileName(file)
    if isinstance(grid, vtk.vtkAlgorithm):
        writer.SetInputConnection(grid.GetOutputPort())
    else:
        writer.SetInputData(grid)
    for name, value in settings.items():
        getattr(writer, f"Set{name}")(value)
    assert writer.Write()
    return file


def strings(name: str, texts: list[str]) -> Any:
    array = vtk.vtkStringArray()
    array.SetName(name)
    for text in texts:
        array.InsertNextValue(text)
    return array


def crowded(write: Callable[[Any], str]) -> None:
    """An image with every kind of array, and with notes of the whole file."""
    grid, flow, heat = image(ramp()), ramp("f4", (*SHAPE, 3)), ramp("i4", (2, 3, 4))
    points, bits = grid.GetPointData(), vtk.vtkBitArray()
    grid.GetFieldData().AddArray(named(np.array([1.5]), "TimeValue"))
    grid.GetFieldData().AddArray(strings("notes", ["SPACING 9 9 9", "", "7", "long " * 40]))
    points.SetVectors(named(flow, "flow"))
    points.GetVectors().SetComponentName(1, "along y")
    points.GetVectors().GetRange(-1)
    points.SetTensors(named(ramp("f8", (*SHAPE, 9)), "stress"))
    points.SetTCoords(named(ramp("f8", (*SHAPE, 2)), "texture"))
    points.SetGlobalIds(named(ramp("i8"), "ids"))
    points.AddArray(strings("labels", ["a b"] * 60))
    points.AddArray(named(ramp() + 1, "2nd é #1 100%"))
    points.AddArray(named(ramp() + 2, "DATA"))
    bits.SetName("bits")
    for value in ramp("i4").ravel():
        bits.InsertNextValue(int(value % 3 == 0))
    points.AddArray(bits)
    table = vtk.vtkLookupTable()
    table.Build()
    points.GetScalars().SetLookupTable(table)
    grid.GetCellData().AddArray(named(heat, "heat"))
    grid.GetCellData().AddArray(named(heat + 1, "rho"))
    file, centre = write(grid), np.add(ORIGIN, np.divide(SPACING, 2))
    tell(file, ramp())
    tell(file, flow, "flow")
    tell(file, ramp() + 1, "2nd é #1 100%")
    tell(file, ramp() + 2, "DATA")
    tell(file, ramp("i4") % 3 == 0, "bits")
    tell(file, heat, "heat", centre)
    tell(file, heat + 1, "rho (2)", centre)


def shifted() -> Any:
    """An image whose indices do not start at 0."""
    grid = image(ramp())
    grid.SetExtent(2, 6, -1, 2, 0, 2)
    return grid


def turned(write: Callable[[Any], str]) -> None:
    """The same with the axes y, -x and z."""
    grid = shifted()
    grid.SetDirectionMatrix(0, -1, 0, 1, 0, 0, 0, 0, 1)
    tell(write(grid), ramp().transpose(0, 2, 1)[:, :, ::-1], None, grid.GetBounds()[::2], (0.25, 0.5, 2.0))


def legacy() -> None:
    for version, form in itertools.product([42, 51], [vtk.VTK_ASCII, vtk.VTK_BINARY]):

        def write(grid: Any, version: int = version, form: int = form) -> str:
            return save(vtk.vtkDataSetWriter(), grid, FileVersion=version, FileType=form)

        for kind in TYPES:
            tell(write(image(ramp(kind))), ramp(kind))
        crowded(write)
        for extent in [False, True]:
            file = save(vtk.vtkStructuredPointsWriter(), shifted(), FileType=form, WriteExtent=extent)
            tell(file, ramp(), first=shifted().GetPoint(0))
        listed = vtk.vtkImageDataToPointSet()
        listed.SetInputData(image(ramp()))
        tell(write(listed), ramp())


def rectilinear() -> None:
    """Coordinates with six digits, of which those along y fall."""
    grid = vtk.vtkRectilinearGrid()
    grid.SetDimensions(5, 4, 3)
    grid.SetXCoordinates(numpy_to_vtk(np.arange(5, dtype="f4") / 3, deep=True))
    grid.SetYCoordinates(numpy_to_vtk(np.array([7.0, 5.0, 3.0, 1.0]), deep=True))
    grid.SetZCoordinates(numpy_to_vtk(np.arange(3), deep=True))
    grid.GetPointData().SetScalars(named(ramp(), "rho"))
    for form in [vtk.VTK_ASCII, vtk.VTK_BINARY]:
        tell(
            save(vtk.vtkDataSetWriter(), grid, FileType=form), ramp()[:, ::-1], None, (0, 1, 0), (1 / 3, 2, 1)
        )


def xml() -> None:
    forms = [{"DataMode": 0}, {"DataMode": 1}, {"EncodeAppendedData": 1}, {"EncodeAppendedData": 0}]
    for form, compressor, order, header in itertools.product(forms, range(4), range(2), [32, 64]):
        settings = {**form, "CompressorType": compressor, "ByteOrder": order, "HeaderType": header}

        def write(grid: Any, settings: dict[str, int] = settings, **more: int) -> str:
            # The values of some types end with a block, and those of others inside one.
            return save(vtk.vtkXMLImageDataWriter(), grid, BlockSize=48, **settings, **more)

        for kind in TYPES:
            tell(write(image(ramp(kind))), ramp(kind))
        if header == 32:
            continue
        crowded(write)
        turned(write)
        whole = image(ramp("i2"))
        whole.GetCellData().AddArray(named(ramp("f4", (2, 3, 4, 2)), "flow"))
        source = vtk.vtkImageClip()
        source.SetInputData(whole)
        source.ClipDataOn()
        for pieces, ghosts in [(2, 0), (5, 1), (40, 0)]:
            file = write(source, NumberOfPieces=pieces, GhostLevel=ghosts)
            tell(file, ramp("i2"))
            tell(file, ramp("f4", (2, 3, 4, 2)), "flow", np.add(ORIGIN, np.divide(SPACING, 2)))
    large = np.random.default_rng(1).integers(0, 99, (20, 30, 40)).astype("f8")
    for compressor in range(4):
        tell(save(vtk.vtkXMLImageDataWriter(), image(large), CompressorType=compressor), large)


def numpy() -> None:
    for kind, order, layout in itertools.product([*TYPES, "f2"], "<>", "CF"):
        values, file = ramp(kind).astype(order + kind, order=layout), f"{next(NUMBERS)}.npy"
        np.save(file, values)
        tell(file, values, first=None)
    for write in [np.savez, np.savez_compressed]:
        file = write.__name__
        write(f"{file}-one", ramp() > 0)
        tell(f"{file}-one.npz", ramp() > 0, first=None)
        write(file, ramp(), φ=np.asfortranarray(ramp("f4") + 1), note="text")
        tell(f"{file}.npz", ramp(), "arr_0", None)
        tell(f"{file}.npz", ramp() + 1, "φ", None)


def cubes() -> None:
    """What ASE writes, and what it reads once the order of the loops is another."""
    for shape, loops in [(SHAPE, "XYZ"), ((3, 4, 3), "ZYX"), ((3, 3, 4), "YXZ"), ((4, 3, 3), "XZY")]:
        atoms, file = Atoms("H", cell=np.multiply(shape, SPACING) * Bohr), f"{loops}.cube"
        with Path(file).open("w+") as text:
            write_cube(text, atoms, ramp(shape=shape), origin=np.multiply(ORIGIN, Bohr))
            text.seek(0)
            lines = text.readlines()
            lines[1] = "OUTER LOOP: {}, MIDDLE LOOP: {}, INNER LOOP: {}\n".format(*loops)
            text.seek(0)
            text.writelines(lines)
            text.seek(0)
            tell(file, read_cube(text)["data"].T)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()

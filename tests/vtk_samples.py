"""The two spheres of particle_samples, as VTK's own writers save them."""

import numpy as np
from particle_samples import POSITIONS
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData, vtkUnstructuredGrid

# The writer, and what to set on it.
WRITERS = {
    "legacy text": ("PolyData", "FileTypeToASCII"),
    "legacy binary": ("PolyData", "FileTypeToBinary"),
    "legacy grid": ("UnstructuredGrid", "FileTypeToBinary"),
    "vtp text": ("XMLPolyData", "DataModeToAscii"),
    "vtp raw": ("XMLPolyData", "CompressorTypeToNone"),
    "vtp lz4": ("XMLPolyData", "CompressorTypeToLZ4"),
    "vtu base64": ("XMLUnstructuredGrid", "DataModeToBinary"),
    "vtu zlib": ("XMLUnstructuredGrid", "CompressorTypeToZLib"),
}
ARRAYS = {
    "id": np.array([7, 3], np.int32),
    "type": np.array([1, 2], np.int32),
    "radius": np.array([0.01, 0.0123], np.float32),
    "Velocity": np.array([[1.0, 2, 3], [4, 5, 6]]),
    "omega": np.array([[0.0, 8, 0], [0, 0, 9]]),
}


def _named(name, values):
    array = numpy_to_vtk(values, deep=True)
    array.SetName(name)
    return array


def write_vtk(path, how):
    kind, setting = WRITERS[how]
    points, cells = vtkPoints(), vtkCellArray()
    points.SetData(_named("Points", np.array(POSITIONS)))
    for index in range(2):
        cells.InsertNextCell(1, [index])
    data = vtkPolyData() if "Poly" in kind else vtkUnstructuredGrid()
    data.SetPoints(points)
    data.SetVerts(cells) if "Poly" in kind else data.SetCells(1, cells)
    for name, values in ARRAYS.items():
        data.GetPointData().AddArray(_named(name, values))
    data.GetFieldData().AddArray(_named("TimeValue", np.array([0.5])))
    writer = getattr(vtkIOXML if "XML" in kind else vtkIOLegacy, f"vtk{kind}Writer")()
    getattr(writer, f"Set{setting}")()
    if "XML" in kind:
        writer.SetEncodeAppendedData(False)
    writer.SetInputData(data)
    writer.SetFileName(str(path))
    assert writer.Write()
    return path

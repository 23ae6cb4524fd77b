"""One square, of two triangles, in each mesh format."""

import struct

import numpy as np

SQUARE = [[[0, 0, 0.5], [2, 0, 0.5], [2, 2, 0.5]], [[0, 0, 0.5], [2, 2, 0.5], [0, 2, 0.5]]]
OBJ = "mtllib none.mtl\nv 0 0 0.5\nv 2 0 0.5\nv 2 2 0.5\nv 0 2 0.5\nvn 0 0 1\nf 1 2 3\nf 1 3 4\n"


def ascii_stl(triangles):
    loops = ("".join(f"vertex {x} {y} {z}\n" for x, y, z in corners) for corners in triangles)
    facets = (f"facet normal 0 0 1\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
    return f"solid part\n{''.join(facets)}endsolid part\n"


def binary_stl(triangles, header=b"solid part", count=None):
    facets = (struct.pack("<12fH", 0, 0, 1, *np.ravel(corners), 0) for corners in triangles)
    return header.ljust(80) + struct.pack("<I", count or len(triangles)) + b"".join(facets)


FORMATS = {
    "ascii": ascii_stl(SQUARE),
    "ascii from windows": ascii_stl(SQUARE).upper().replace("\n", "\r\n").encode("utf-16"),
    "ascii with decimal commas": ascii_stl(SQUARE).replace(".", ","),
    "ascii from fortran": ascii_stl(SQUARE).replace("0.5", "5.D-1").replace("endsolid", "end solid"),
    "keywords in a name": ascii_stl(SQUARE).replace("part", "solid vertex"),
    "binary with a last newline": binary_stl(SQUARE) + b"\n",
    "two solids": ascii_stl(SQUARE[:1]) + ascii_stl(SQUARE[1:]),
    "binary": binary_stl(SQUARE, b"\xff\x00COLOR="),
    "binary that says solid": binary_stl(SQUARE),
    "repeats and slivers": binary_stl([*SQUARE, SQUARE[0][::-1], [[0, 0, 0], [1, 1, 1], [3, 3, 3]]]),
    "obj": OBJ,
    "obj quad": OBJ.replace("f 1 2 3\nf 1 3 4", "f 1/1/1 2//1 \\\n3/1 4 # lid"),
    "obj counted back": "v 0 0 .5\nv 2 0 .5\nv 2 2 .5\nf -3 -2 -1\nv 0 2 .5 1 0 0\nf -4 -2 -1\n",
}

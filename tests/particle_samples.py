"""The same two spheres in each program's format."""

from distsim.scene.particle_files import ParticleSource

POSITIONS = [[0.5, -1.25, 3], [0.5, -1.25, 3.5]]

DATA = """\
Two spheres

2 atoms
2 atom types
0 1 xlo xhi
-2 0 ylo yhi
0 4 zlo zhi

Masses

1 1
2 1

Atoms # sphere

7 1 0.5 1750 0.5 -1.25 3 0 0 1 # lower
3 2 0.5 1750 0.5 -1.25 3.5 0 0 0

Velocities

3 4 5 6 0 0 9
7 1 2 3 0 8 0
"""


def dump(columns, *rows, box="pp pp ff\n0 1\n-2 0\n2 4"):
    header = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS {box}\n"
    return header + "\n".join([f"ITEM: ATOMS {columns} ", *rows]) + "\n"


DUMP = dump("id type x y z radius", "7 1 0.5 -1.25 3 0.25", "3 2 0.5 -1.25 3.5 0.25")
SCALED = dump("xs ys zs diameter", "0.5 0.375 0.5 0.5", "0.5 0.375 0.75 0.5")
PLAIN = "0.5 -1.25 3 0.25\n0.5 -1.25 3.5 0.25\n"
PBED = "50 -125 300 25 fuel\n50 -125 350 25 graphite\n"
YADE = "#format x_y_z_r_matId\n# a comment\n0.5\t-1.25\t3\t0.25\t0\n0.5\t-1.25\t3.5\t0.25\t1\n"
CSV = "id,x,y,z,radius,type,pass\n7,0.5,-1.25,3,0.25,fuel,2\n3,0.5,-1.25,3.5,0.25,'=odd,0\n"
TIMED = "time,x,y,z,radius\n0,0.5,0,1,0.25\n0,0.5,0,2,0.25\n" + "".join(
    f"0.5,{row.replace(' ', ',')}\n" for row in PLAIN.splitlines()
)
MERCURY = """\
0 0 0 -2 0 1 0 4 \n\
1 0.25 0 -2 0 1 0 4 \n\
0.5 -1 1 0 0 0 0.25 0 0 0 0 0 0 0
2 0.5 0 -2 0 1 0 4 \n\
0.5 -1.25 3 1 2 3 0.25 0.1 0.2 0.3 0 8 0 0
0.5 -1.25 3.5 4 5 6 0.25 0.1 0.2 0.3 0 0 9 1
"""
LEGACY_VTK = """\
# vtk DataFile Version 2.0
Two spheres
ASCII
DATASET POLYDATA
POINTS 2 float
0.5 -1.25 3 0.5 -1.25 3.5
VERTICES 2 4
1 0
1 1
POINT_DATA 2
VECTORS v float
1 2 3 4 5 6
VECTORS omega float
0 8 0 0 0 9
SCALARS type float 1
LOOKUP_TABLE default
1 2
SCALARS radius float 1
LOOKUP_TABLE default
0.25 0.25
"""
VTU = """\
<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="0.1" byte_order="LittleEndian">
<UnstructuredGrid><Piece NumberOfPoints="2" NumberOfCells="0">
<Points><DataArray type="Float32" NumberOfComponents="3" format="ascii">
0.5 -1.25 3 0.5 -1.25 3.5
</DataArray></Points>
<PointData><DataArray type="Float32" Name="Diameter" format="ascii">
0.5 0.5
</DataArray></PointData>
</Piece></UnstructuredGrid>
</VTKFile>
"""
VTK_FORMATS = {"legacy": LEGACY_VTK, "vtu": VTU, "vtp": VTU.replace("UnstructuredGrid", "PolyData")}

FORMATS = {
    "data": DATA,
    "liggghts data": DATA.replace("# sphere", "# granular"),
    "data with no style": DATA.replace(" # sphere", ""),
    "dump": DUMP,
    "scaled dump": SCALED,
    "unwrapped dump": DUMP.replace("x y z", "xu yu zu"),
    # Edges (1, 0, 0), (-1, 2, 0) and (2, 1, 2) from the corner (0, -2, 2).
    "tilted dump": dump(
        "xsu ysu zsu radius",
        "-0.375 0.125 0.5 0.25",
        "-1 0 0.75 0.25",
        box="xy xz yz pp pp pp\n-1 3 -1\n-2 1 2\n2 4 1",
    ),
    "cgs dump": "ITEM: UNITS\ncgs\n" + dump("x y z radius", "50 -125 300 25", "50 -125 350 25"),
    "plain": PLAIN,
    "plain with a title": "Bed of 3 May\n\n" + PLAIN,
    "plain with a count": "2\n" + PLAIN,
    "plain with commas": PLAIN.replace(" ", ", "),
    "plain with decimal commas": PLAIN.replace(" ", ";").replace(".", ","),
    "yade": YADE,
    "yade with ids": "#format id_x_y_z_r_matId\n4 0.5 -1.25 3 0.25 0\n5 0.5 -1.25 3.5 0.25 0\n",
    "yade with attributes": "#format x_y_z_r_attrs\n# x y z r a b\n" + PLAIN.replace("\n", " 1.5 2\n"),
    "csv": CSV,
    "short names": "pos_x pos_y pos_z r\n" + PLAIN,
    "yade's sphere pack": PLAIN.replace("\n", " -1\n"),
    "yade's periodic pack": "##PERIODIC:: 1 2 4\n" + PLAIN.replace("\n", " -1\n"),
    "lethe": "p_x; p_y; p_z; diameters;\n0.5; -1.25; 3; 0.5;\n0.5; -1.25; 3.5; 0.5;\n",
    "unit suffixes": "x_m,pos_y_m,z/m,radius_m,x_max\n" + PLAIN.replace(" ", ",").replace("\n", ",9\n"),
    "two times": TIMED,
    "steps by sphere": "id step x y z r\n1 0 0 0 0 1\n1 9 0.5 -1.25 3 0.25\n"
    "2 0 0 0 2 1\n2 9 0.5 -1.25 3.5 0.25\n",
    "mercury": MERCURY,
}


def read_particles(path, unit=None, plane=None, **options):
    return ParticleSource(path, unit, plane).read(**options)

"""A portal frame with fixed bases in OpenSees: elastic members, with P-Delta effects."""

import math

import openseespy.opensees as ops

HEIGHT, SPAN = 4.5, 8.0
AREA, SECTION_MODULUS, WEAK_INERTIA = 5.38e-3, 5.57e-4, 6.04e-6
NODES = {1: (0, 0), 2: (0, HEIGHT), 3: (SPAN / 2, HEIGHT), 4: (SPAN, HEIGHT), 5: (SPAN, 0)}
COLUMNS, BEAMS = (1, 4), (2, 3)  # member k joins the nodes k and k + 1
EAVE = 2


def utilisations(x):
    """Each demand over its capacity."""
    dead, live, wind, strength, modulus, inertia = map(float, x)
    build(modulus, inertia)
    if not solve(dead + live, wind):
        return math.nan
    forces = {member: ops.eleResponse(member, "localForce") for member in COLUMNS + BEAMS}
    ends = [end for each in forces.values() for end in (each[:3], each[3:])]
    stress = max(abs(axial) / AREA + abs(moment) / SECTION_MODULUS for axial, _, moment in ends)
    critical = 0.35 * math.pi**2 * modulus * WEAK_INERTIA / HEIGHT**2
    return {
        "stress": stress / strength,
        "drift": abs(ops.nodeDisp(EAVE, 1)) / (HEIGHT / 170),
        "buckling": max(abs(forces[column][0]) for column in COLUMNS) / critical,
    }


def build(modulus, inertia):
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    for node, place in NODES.items():
        ops.node(node, *map(float, place))
    for base in (1, 5):
        ops.fix(base, 1, 1, 1)
    ops.geomTransf("PDelta", 1)
    for member in COLUMNS + BEAMS:
        ops.element("elasticBeamColumn", member, member, member + 1, AREA, modulus, inertia, 1)


def solve(gravity, wind):
    ops.timeSeries("Linear", 1)
    ops.pattern("Plain", 1, 1)
    ops.load(EAVE, wind, 0.0, 0.0)
    ops.eleLoad("-ele", *BEAMS, "-type", "-beamUniform", -gravity)
    ops.system("BandGeneral")
    ops.numberer("Plain")
    ops.constraints("Plain")
    ops.test("NormDispIncr", 1e-10, 30)
    ops.algorithm("Newton")
    ops.integrator("LoadControl", 1.0)
    ops.analysis("Static")
    return ops.analyze(1) == 0

"""Exact distances to the nearest of a set of voxels, by a k-d tree.

A distance transform would visit every voxel of the bounding box, which one stray voxel can make as
large as the volume. This visits the two surfaces alone.
"""

import cython
from cython.cimports.libc.math import sqrt

Size = cython.typedef(cython.Py_ssize_t)
LEAF = cython.declare(Size, 24)
# A node is a row of ints: the low and the high corner of its box, its span of points, and its first child.
HIGH = cython.declare(Size, 3)
START = cython.declare(Size, 6)
STOP = cython.declare(Size, 7)
CHILD = cython.declare(Size, 8)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _enclose(points: cython.int[:, ::1], node: cython.p_int, start: Size, stop: Size) -> cython.void:
    axis: Size
    at: Size
    for axis in range(3):
        low: cython.int = points[axis, start]
        high: cython.int = low
        for at in range(start, stop):
            low = min(low, points[axis, at])
            high = max(high, points[axis, at])
        node[axis] = low
        node[HIGH + axis] = high
    node[START] = start
    node[STOP] = stop
    node[CHILD] = 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _split(points: cython.int[:, ::1], node: cython.p_int, spacing: cython.p_const_double) -> Size:
    """Parts a node's points across the middle of its longest side. Returns where the second part starts."""
    longest: Size = 0
    axis: Size
    at: Size
    for axis in range(1, 3):
        if (node[HIGH + axis] - node[axis]) * spacing[axis] > (
            node[HIGH + longest] - node[longest]
        ) * spacing[longest]:
            longest = axis
    middle: cython.int = node[longest] + (node[HIGH + longest] - node[longest]) // 2
    front: Size = node[START]
    for at in range(node[START], node[STOP]):
        if points[longest, at] <= middle:
            for axis in range(3):
                points[axis, at], points[axis, front] = points[axis, front], points[axis, at]
            front += 1
    return front


def build(
    points: cython.int[:, ::1], spacing: cython.const[cython.double][::1], nodes: cython.int[:, ::1]
) -> int:
    """Reorders distinct `points[axis, point]` and fills `nodes`, as far as they last. Returns how many."""
    used: Size = 1
    at: Size = 0
    with cython.nogil:
        _enclose(points, cython.address(nodes[0, 0]), 0, points.shape[1])
        while at < used and used + 2 <= nodes.shape[0]:
            node: cython.p_int = cython.address(nodes[at, 0])
            if node[STOP] - node[START] > LEAF:
                middle: Size = _split(points, node, cython.address(spacing[0]))
                node[CHILD] = used
                _enclose(points, cython.address(nodes[used, 0]), node[START], middle)
                _enclose(points, cython.address(nodes[used + 1, 0]), middle, node[STOP])
                used += 2
            at += 1
    return used


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared(x: cython.int, y: cython.int, z: cython.int, spacing: cython.p_const_double) -> cython.double:
    a: cython.double = x * spacing[0]
    b: cython.double = y * spacing[1]
    c: cython.double = z * spacing[2]
    return a * a + b * b + c * c


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _to_box(
    node: cython.p_const_int, x: cython.int, y: cython.int, z: cython.int, spacing: cython.p_const_double
) -> cython.double:
    return _squared(
        x - min(max(x, node[0]), node[3]),
        y - min(max(y, node[1]), node[4]),
        z - min(max(z, node[2]), node[5]),
        spacing,
    )


def measure(
    points: cython.const[cython.int][:, ::1],
    nodes: cython.const[cython.int][:, ::1],
    spacing: cython.const[cython.double][::1],
    queries: cython.const[cython.int][:, :],
    out: cython.double[::1],
) -> None:
    """The distance from each of `queries[axis, query]` to the nearest point of a built tree."""
    # Each split halves a side, so three sides of 31 bits make a tree at most 93 deep.
    waiting = cython.declare(cython.int[128])
    waiting_gap = cython.declare(cython.double[128])
    step: cython.p_const_double = cython.address(spacing[0])
    nearest: Size = 0
    query: Size
    at: Size
    with cython.nogil:
        for query in range(out.shape[0]):
            x: cython.int = queries[0, query]
            y: cython.int = queries[1, query]
            z: cython.int = queries[2, query]
            # The last query was a neighbour, so its answer rules out most of the tree.
            best: cython.double = _squared(
                x - points[0, nearest], y - points[1, nearest], z - points[2, nearest], step
            )
            waiting[0] = 0
            waiting_gap[0] = 0
            depth: Size = 1
            while depth:
                depth -= 1
                gap: cython.double = waiting_gap[depth]
                node: cython.p_const_int = cython.address(nodes[waiting[depth], 0])
                while gap < best and node[CHILD]:
                    child: cython.int = node[CHILD]
                    first: cython.double = _to_box(cython.address(nodes[child, 0]), x, y, z, step)
                    second: cython.double = _to_box(cython.address(nodes[child + 1, 0]), x, y, z, step)
                    waiting[depth] = child + (first <= second)
                    waiting_gap[depth] = max(first, second)
                    depth += waiting_gap[depth] < best
                    node = cython.address(nodes[child + (first > second), 0])
                    gap = min(first, second)
                if gap < best:
                    for at in range(node[START], node[STOP]):
                        gap = _squared(x - points[0, at], y - points[1, at], z - points[2, at], step)
                        nearest = at if gap < best else nearest
                        best = min(best, gap)
            out[query] = sqrt(best)

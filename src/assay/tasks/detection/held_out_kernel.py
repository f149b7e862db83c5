"""Credits each hit with the precision of the detections above it that are in other clusters of images."""

import cython

Word = cython.typedef(cython.ulonglong)


def credit(
    start: cython.const[cython.longlong][::1],
    image: cython.const[cython.int][::1],
    alarm: cython.const[cython.uchar][::1],
    hit: cython.const[Word][::1],
    matched: cython.const[Word][::1],
    weight: cython.const[cython.double][::1],
    cluster: cython.const[cython.int][::1],
    elsewhere: cython.const[cython.double][::1],
    threshold: cython.int,
    running: cython.double[:, ::1],
    found: cython.double[:, ::1],
) -> None:
    """Adds to each class's row of `found` the credit, and the hits and detections with no others above them.

    `running` comes filled with -1, and holds for each cluster a class, and its hits and detections so far.
    `elsewhere` is the share of a hit's class that lies in the other clusters.
    """
    k: cython.Py_ssize_t
    index: cython.Py_ssize_t
    own: cython.p_double
    is_hit: cython.int
    w: cython.double
    hits: cython.double
    counted: cython.double
    with cython.nogil:
        for k in range(found.shape[0]):
            hits, counted = 0, 0
            for index in range(start[k], start[k + 1]):
                is_hit = hit[index] >> threshold & 1
                if not (is_hit | alarm[index] & ~(matched[index] >> threshold)):
                    continue
                own, w = cython.address(running[cluster[image[index]], 0]), weight[image[index]]
                own[1] *= own[0] == k
                own[2] *= own[0] == k
                if counted - own[2] < 1e-6:
                    found[k, 1] += w * is_hit
                    found[k, 2] += w
                elif is_hit:
                    other_hits: cython.double = hits - own[1]
                    alarms: cython.double = counted - own[2] - other_hits
                    found[k, 0] += w * other_hits / (other_hits + alarms * elsewhere[index] + 1e-12)
                own[0], own[1], own[2] = k, own[1] + w * is_hit, own[2] + w
                hits, counted = hits + w * is_hit, counted + w

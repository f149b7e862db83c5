"""The counting passes of a ranking."""

import cython


def partition(
    group: cython.const[cython.int][::1],
    rows: cython.const[cython.int][::1],
    start: cython.longlong[::1],
    grouped: cython.int[::1],
) -> None:
    """A stable counting sort of `rows` by `group[row]`. `start` comes zeroed, two longer than the groups."""
    index: cython.Py_ssize_t
    cursor: cython.Py_ssize_t
    with cython.nogil:
        for index in range(rows.shape[0]):
            start[group[rows[index]] + 2] += 1
        for index in range(2, start.shape[0]):
            start[index] += start[index - 1]
        for index in range(rows.shape[0]):
            cursor = group[rows[index]] + 1
            grouped[start[cursor]] = rows[index]
            start[cursor] += 1


def count_off(
    start: cython.const[cython.longlong][::1],
    image: cython.const[cython.int][::1],
    seen: cython.int[::1],
    place: cython.int[::1],
) -> None:
    """Numbers each image's rows from 0 within each group. `seen` holds a zero for each image."""
    group: cython.Py_ssize_t
    index: cython.Py_ssize_t
    with cython.nogil:
        for group in range(start.shape[0] - 1):
            for index in range(start[group], start[group + 1]):
                place[index] = seen[image[index]]
                seen[image[index]] += 1
            for index in range(start[group], start[group + 1]):
                seen[image[index]] = 0

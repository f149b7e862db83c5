"""Sorts the pixels of a colour reference mask by the operations that painted them."""

import cython


def split_colours(
    selected: cython.uchar[:, ::1],
    others: cython.uchar[:, ::1],
    pixels: cython.const[cython.uchar][:, :, :],
    wanted: cython.const[cython.int][::1],
) -> None:
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    each: cython.Py_ssize_t
    colour: cython.int
    with cython.nogil:
        for y in range(pixels.shape[0]):
            for x in range(pixels.shape[1]):
                colour = pixels[y, x, 0] << 16 | pixels[y, x, 1] << 8 | pixels[y, x, 2]
                if colour == 0xFFFFFF:
                    continue
                for each in range(wanted.shape[0]):
                    if colour == wanted[each]:
                        selected[y, x] = 1
                others[y, x] = not selected[y, x]

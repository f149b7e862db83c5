cdef void sort_floats(void* values, void* spare, Py_ssize_t size, int width) noexcept nogil

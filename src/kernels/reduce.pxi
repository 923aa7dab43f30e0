# The sink that reduces groups of rows. Each column's rows arrive in order and on one thread, so
# lanes are columns, no lock is needed, and no sum depends on how the work was cut.

cdef enum Reduction:
    ADD       # the sum
    BEST      # the `depth` least keys, in order. NaN counts as least, so it stays visible
    SOFT_MIN  # the least value m, and the sum of exp(m - value)


cdef inline void reduce_row(
    Reduction how, f64v* values, Index columns, f64v* state, Index stride, Index depth, double sign
) noexcept nogil:
    cdef f64v v, old, new, log2_e = splat_f64(math.M_LOG2E)
    cdef Index j = 0, t
    while j < columns:
        v, old = load(values, j, columns), load(state, j, columns)
        if how == ADD:
            store(state, j, columns, old + v)
        elif how == SOFT_MIN:
            v = vmin(splat_f64(1e308), v)
            new = vmin(v, old)
            store(state, j, columns, new)
            old = load(at(state, stride), j, columns) * vexp2((new - old) * log2_e)
            store(at(state, stride), j, columns, old + vexp2((new - v) * log2_e))
        else:
            v = v * splat_f64(sign)
            if depth == 1 or where(
                (v < load(at(state, (depth - 1) * stride), j, columns)) | (v != v)
            ):
                for t in range(depth):
                    old = load(at(state, t * stride), j, columns)
                    store(at(state, t * stride), j, columns, choose((v < old) | (v != v), v, old))
                    v = choose((v < old) | (v != v), old, v)
        j += lanes(values)


@cython.final
cdef class Reduce(Sink):
    """Reduces float64 values into `out[group, :, column]`. The rows are sorted by group."""

    cdef Reduction how
    cdef double sign
    cdef const int32_t[::1] groups
    cdef double[:, :, ::1] out
    cdef double[::1] partial  # a chunk's sum, which bounds the drift

    def __cinit__(self, str how not None, double sign, groups not None, out not None):
        self.how = {"sum": ADD, "best": BEST, "soft": SOFT_MIN}[how]
        self.sign, self.groups, self.out = sign, groups, out
        self.partial = np.zeros(out.shape[2])

    cdef int add(self, Block* block) noexcept nogil:
        cdef Index columns = block.columns, depth = self.out.shape[1], stride = self.out.shape[2], i
        cdef f64v* partial = <f64v*>&self.partial[block.first_column]
        cdef f64v* values = <f64v*>block.values
        cdef f64v* state
        for i in range(block.first_row, block.first_row + block.rows):
            state = <f64v*>&self.out[self.groups[i], 0, block.first_column]
            if self.how == ADD:
                reduce_row(ADD, values, columns, partial, 0, 1, 1)
                if (
                    (i + 1) % CHUNK == 0 or i + 1 == self.groups.shape[0]
                    or self.groups[i + 1] != self.groups[i]
                ):
                    reduce_row(ADD, partial, columns, state, 0, 1, 1)
                    memset(partial, 0, columns * sizeof(double))
            elif self.how == BEST and depth == 1:
                reduce_row(BEST, values, columns, state, 0, 1, self.sign)
            else:
                reduce_row(self.how, values, columns, state, stride, depth, self.sign)
            values = <f64v*>(<char*>values + block.stride)
        return 0

    def take(self, const double[:, ::1] values not None, Index first_row):
        """Add rows that were computed elsewhere."""
        cdef Block block = Block(
            <char*>&values[0, 0], F64, values.strides[0], values.shape[0], values.shape[1],
            first_row, 0,
        )
        with nogil:
            self.add(&block)


def add_by_group(
    const double[:, ::1] rows not None, const int32_t[::1] groups not None,
    const double[:, ::1] origins not None, double[:, ::1] sums not None,
):
    """Add each row, less its group's origin, to its group's sum."""
    cdef Index i, k, group
    with nogil:
        for i in range(rows.shape[0]):
            group = groups[i]
            for k in range(rows.shape[1]):
                sums[group, k] += rows[i, k] - origins[group, k]

# The sink that reduces groups of rows. Within a column, a group's rows arrive in order and on one
# thread. So lanes are columns, no lock is needed, and no sum depends on how the work was cut.

cdef enum Reduction:
    ADD       # the sum; with a depth of 2, then what its roundings have lost
    BEST      # the `depth` least keys, in order. NaN counts as least, so it stays visible
    SOFT_MIN  # the least value m, and the sum of exp(m - value)


cdef inline void reduce_run(
    Reduction how, Index depth, Block run, f64v* state, Index stride, double sign
) noexcept nogil:
    """Rows of one group, into a state of one or two numbers, which stays in registers."""
    cdef f64v first, second = splat_f64(0), v, new, log2_e = splat_f64(math.M_LOG2E)
    cdef Index j = 0, i
    while j < run.columns:
        first = load(state, j, run.columns)
        if depth == 2:
            second = load(at(state, stride), j, run.columns)
        for i in range(run.rows):
            v = load(<f64v*>(run.values + i * run.stride), j, run.columns)
            if how == ADD:
                new = first + v
                second = second + (v - (new - first))
            elif how == BEST:
                v = v * splat_f64(sign)
                new = choose(v != v, v, vmin(v, first))
            else:
                v = vmin(splat_f64(1e308), v)
                new = vmin(v, first)
                second = second * vexp2((new - first) * log2_e) + vexp2((new - v) * log2_e)
            first = new
        store(state, j, run.columns, first)
        if depth == 2:
            store(at(state, stride), j, run.columns, second)
        j += lanes(state)


cdef inline void keep_best(
    Index depth, Block run, f64v* state, Index stride, double sign
) noexcept nogil:
    """Rows of one group, into sorted lists."""
    cdef f64v v, old
    cdef Index j, i, t
    for i in range(run.rows):
        j = 0
        while j < run.columns:
            v = load(<f64v*>(run.values + i * run.stride), j, run.columns) * splat_f64(sign)
            if where((v < load(at(state, (depth - 1) * stride), j, run.columns)) | (v != v)):
                for t in range(depth):
                    old = load(at(state, t * stride), j, run.columns)
                    store(at(state, t * stride), j, run.columns, choose(v != v, v, vmin(v, old)))
                    v = choose((v < old) | (v != v), old, v)
            j += lanes(state)


@cython.final
cdef class Reduce(Sink):
    """Reduces float64 values into `out[group, :, column]`."""

    cdef Reduction how
    cdef double sign
    cdef cnp.ndarray groups, out

    def __cinit__(self, str how not None, double sign, groups not None, out not None):
        self.how = ADD if how == "sum" else BEST if how == "best" else SOFT_MIN
        self.sign, self.groups, self.out = sign, plain(groups, cnp.NPY_INT32, 1), out
        if plain(out, cnp.NPY_FLOAT64, 3) is not out:
            raise TypeError("out must be contiguous float64")

    cdef int add(self, Block* block) noexcept nogil:
        cdef Index depth = cnp.PyArray_DIM(self.out, 1), stride = cnp.PyArray_DIM(self.out, 2)
        cdef int32_t* groups = <int32_t*>cnp.PyArray_DATA(self.groups) + block.first_row
        cdef f64v* out = at(<f64v*>cnp.PyArray_DATA(self.out), block.first_column)
        cdef f64v* state
        cdef Block run
        cdef Index i = 0
        while i < block.rows:
            run, state = one_row(block[0], i), at(out, groups[i] * depth * stride)
            while i + run.rows < block.rows and groups[i + run.rows] == groups[i]:
                run.rows += 1
            if self.how == SOFT_MIN:
                reduce_run(SOFT_MIN, 2, run, state, stride, 1)
            elif self.how == ADD and depth == 2:
                reduce_run(ADD, 2, run, state, stride, 1)
            elif self.how == ADD:
                reduce_run(ADD, 1, run, state, stride, 1)
            elif depth == 1:
                reduce_run(BEST, 1, run, state, stride, self.sign)
            else:
                keep_best(depth, run, state, stride, self.sign)
            i += run.rows
        return 0

    def take(self, values, Index first_row):
        """Add rows that were computed elsewhere."""
        cdef cnp.ndarray array = in_rows(values, cnp.NPY_FLOAT64)
        cdef Rows rows = rows_of(array)
        cdef Block block = Block(
            rows.data, F64, rows.stride, rows.count, cnp.PyArray_DIM(array, 1), first_row, 0
        )
        with nogil:
            self.add(&block)

# What Python sees: a recipe made ready to run.

cdef dict STEPS = dict(Step.__members__)
cdef dict PREPARATIONS = dict(Preparation.__members__)
cdef dict FINISHES = dict(Finish.__members__)
cdef dict KINDS = {"d": F64, "f": F32, "i": I32}
cdef int TYPE_NUMBERS[3]
TYPE_NUMBERS = [cnp.NPY_FLOAT64, cnp.NPY_FLOAT32, cnp.NPY_UINT32]
cdef char NEVER_STOP = 0


cdef inline void* address(Sink sink) noexcept:
    if sink is None:
        return NULL
    return <void*>sink


@cython.final
cdef class Kernel:
    """Computes one metric on rows of one width and type. It never changes, so threads share it.

    `lanes` and `result` are type codes: "d" for float64, "f" for float32, "i" for 32-bit words.
    """

    cdef Recipe recipe, in_double
    cdef list arrays  # these two own what the recipes point to
    cdef Whitener whitener

    def __cinit__(self, source, str lanes not None, str result not None):
        cdef Recipe* r = &self.recipe
        cdef Pass* p
        self.arrays = []
        r.preparation, r.finish = PREPARATIONS[source.preparation], FINISHES[source.finish]
        r.lanes = r.working = KINDS[lanes]
        r.result = KINDS[result]
        if r.lanes == I32 and r.result != I32:
            r.working = F64
        r.width = source.width
        r.prepared_width = r.width * (2 if r.preparation >= LOG_SHARES else 1)
        r.packed_start, r.packed_stop = r.prepared_width, 0
        for step, x_start, y_start, length in source.passes:
            if r.n_passes == MOST_PASSES:
                raise ValueError("a recipe has too many passes")
            p = &r.passes[r.n_passes]
            p[0] = Pass(STEPS[step], x_start, y_start, length)
            if p.length < 1 or max(p.x_start, p.y_start) + p.length > r.prepared_width:
                raise ValueError("a pass reads outside the row")
            r.packed_start = min(r.packed_start, p.y_start)
            r.packed_stop = max(r.packed_stop, p.y_start + p.length)
            r.n_passes += 1
        r.length = r.passes[0].length
        r.power, r.factor, r.floor = source.power, source.factor, source.floor
        r.ceiling, r.cutoff, r.height = source.ceiling, source.cutoff, source.height
        r.similarity, r.planes, r.least_sum = source.similarity, source.planes, source.least_sum
        r.total, r.sparse = source.bits or r.length, source.sparse
        r.of_bits = source.bits and r.preparation != AS_GIVEN
        if source.above is not None:
            r.above = source.above
        if source.below is not None:
            r.below, r.empty = source.below, source.empty
        if r.working == I32 and list(r.above) == [1, 0, 0, 0, 0, 0]:
            r.finish = SUM
        if source.whitener is not None:
            self.whitener = source.whitener
            r.whitener = <void*>self.whitener
        r.table = <double*>self.keep(source.table, F64)
        r.exact_weights = <double*>self.keep(source.weights, F64)
        if r.exact_weights != NULL:
            self.weigh()
        r.in_double = &self.in_double
        self.in_double = r[0]
        self.in_double.lanes = self.in_double.working = F64
        self.in_double.weights = r.exact_weights
        r.weights = self.keep(source.weights, r.lanes)
        r.scales = self.keep(source.scales, r.lanes)
        choose_expansion(r)

    cdef void* keep(self, values, Kind kind) except? NULL:
        if values is None:
            return NULL
        array = plain(values, TYPE_NUMBERS[<int>kind], 0)
        self.arrays.append(array)
        return cnp.PyArray_DATA(array)

    cdef void weigh(self) noexcept:
        """Find the heaviest feature, and the total weight."""
        cdef Recipe* r = &self.recipe
        cdef Index k
        r.total = 0
        for k in range(r.length):
            if r.exact_weights[k] > r.exact_weights[r.anchor]:
                r.anchor = k
            r.total += r.exact_weights[k]

    cdef inline Format format_of(self, rows) noexcept:
        if self.recipe.sparse:
            return Format(READY, 0)
        return format_of(rows, TYPE_NUMBERS[<int>self.recipe.lanes])

    cdef cnp.ndarray readable(self, rows, bint once):
        if not once or self.format_of(rows).type == FOREIGN:
            rows = in_rows(rows, TYPE_NUMBERS[<int>self.recipe.lanes])
        if cnp.PyArray_DIM(rows, 1) != self.recipe.width:
            raise ValueError("the rows are not as wide as the recipe expects")
        return rows

    def prepared(self, rows):
        """A copy of some rows as the passes see them."""
        cdef cnp.ndarray copy = np.array(self.readable(rows, False), order="C")
        cdef Rows x = rows_of(copy)
        cdef double[::1] stats = np.empty(x.count + MOST_LANES)
        if self.recipe.lanes == F64:
            prepare(&self.recipe, x.data, x.stride, x.count, <f64v*>x.data, &stats[0])
        else:
            prepare(&self.recipe, x.data, x.stride, x.count, <f32v*>x.data, &stats[0])
        return copy

    def convert(self, rows, bint once=False):
        """The rows in a form that `run` reads. If it reads them `once`, it may cast them itself."""
        if not self.recipe.sparse:
            return self.readable(rows, once)
        cdef SparseRows prepared = SparseRows()
        prepared.fill(&self.recipe, rows)
        return prepared

    cdef Rows view(self, rows) except *:
        if self.recipe.sparse:
            return (<SparseRows?>rows).rows
        if self.readable(rows, True) is not rows:
            raise TypeError("the rows must come from convert")
        return rows_of(rows)

    cdef Cell cell_of(self, x, y, Sink direct) except *:
        """A whole matrix, which nothing will stop."""
        return Cell(
            self.view(x), self.view(y), self.format_of(x), self.format_of(y), 0, 0, False,
            address(direct), NULL, &NEVER_STOP,
        )

    cdef int execute(self, Cell* cell, bint paired) except -1 nogil:
        cdef Recipe* recipe = &self.recipe
        cdef int status
        if cell.x.count == 0 or cell.y.count == 0:
            return 0
        if recipe.lanes == F64:
            status = (run_paired[f64v] if paired else run_cell[f64v])(recipe, cell, NULL)
        elif recipe.lanes == F32:
            status = (run_paired[f32v] if paired else run_cell[f32v])(recipe, cell, NULL)
        else:
            status = (run_paired[i32v] if paired else run_cell[i32v])(recipe, cell, NULL)
        if status:
            with gil:
                raise MemoryError("no memory for the kernel's workspace")
        return 0

    def run(
        self, x, y, Index first_row, Index first_column, bint diagonal, Sink direct, Sink mirror,
        bytearray stop not None,
    ):
        """Give a cell of the matrix to `direct`, and its transpose to `mirror`.

        On the diagonal, blocks below it are left out. A non-zero `stop[0]` abandons the run.
        """
        cdef Cell cell = self.cell_of(x, y, direct)
        cell.first_row, cell.first_column, cell.diagonal = first_row, first_column, diagonal
        cell.mirror, cell.stop = address(mirror), <char*>stop
        with nogil:
            self.execute(&cell, False)

    def run_paired(self, x, y, Index first, Sink sink not None):
        """Give the sink the values of row i with row i, as one row from column `first` on."""
        cdef Cell cell = self.cell_of(x, y, sink)
        cell.first_column = first
        if cell.x.count != cell.y.count:
            raise ValueError("paired rows differ in number")
        with nogil:
            self.execute(&cell, True)

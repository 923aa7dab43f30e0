# Mahalanobis as Euclidean. A converted row is W (x - centre), and then x itself. Whitening rounds a
# row by its norm, so pairs that are much nearer than that are taken again as |W (x - y)|.

cdef enum:
    CENTRING_PAYS = 64  # among fewer rows than this, no centre is sought
    SAMPLE_ROWS = 16


@cython.final
cdef class Whitener:
    """A square matrix W in panels. Unlike BLAS, tiles round a row alike in every batch."""

    cdef cnp.ndarray matrix, panels
    cdef Recipe norms
    cdef Workspace layout  # its columns are the features, in whole vectors

    def __cinit__(self, matrix):
        self.matrix = plain(matrix, cnp.NPY_FLOAT64, 2)
        cdef Rows rows = rows_of(self.matrix)
        cdef Index p = rows.count, width = lanes(<f64v*>NULL)
        cdef Index padded = round_up(p, width), tiled = round_up(p, TILE_VECTORS * width)
        self.norms.preparation = NORM
        self.norms.length = self.norms.width = self.norms.prepared_width = p
        self.layout.resident, self.layout.columns, self.layout.panel_stride = True, padded, padded
        self.panels = vector_of_type(padded * tiled, cnp.NPY_FLOAT64)
        pack(rows.data, rows.stride, p, p, <f64v*>cnp.PyArray_DATA(self.panels), padded, 0)

    cdef Rows apply(
        self, double** x, double** y, Index count, double unit, double* room
    ) noexcept nogil:
        """W (x - y) / unit for up to TALL_ROWS pairs, in room for twice as many padded rows."""
        cdef Index p = self.norms.length, padded = self.layout.columns, width = lanes(<f64v*>NULL)
        cdef Index strip = round_up(PANEL_BYTES // (8 * padded) + 1, TILE_VECTORS * width), i, k
        cdef Rows gaps = Rows(<char*>room, 8 * padded, count, NULL), part = gaps
        cdef f64v* out = <f64v*>(room + count * padded)
        cdef f64v* panels = <f64v*>cnp.PyArray_DATA(self.panels)
        cdef f64v scale = splat_f64(1 / unit)
        for i in range(count):
            for k in range(padded // width):
                (<f64v*>(room + i * padded))[k] = (
                    load(<f64v*>x[i], k * width, p) * scale
                    - load(<f64v*>y[i], k * width, p) * scale
                )
        k = 0
        while k < p:
            part.count = min(strip, p - k)
            run_pass(
                &self.norms, Pass(DOT, 0, 0, p), &self.layout, &gaps, &part, at(panels, k * padded),
                at(out, k),
            )
            k += strip
        gaps.data = <char*>out
        return gaps

    def convert(self, block, centre):
        """Each row less the centre, if there is one, and whitened; then the row itself."""
        cdef cnp.ndarray given = in_rows(block, cnp.NPY_FLOAT64)
        cdef Rows rows = rows_of(given), white
        cdef Index p = self.norms.length, first = 0, i
        if cnp.PyArray_DIM(given, 1) != p:
            raise ValueError("the rows are not as wide as the whitener")
        cdef cnp.ndarray out = matrix_of_type(rows.count, 2 * p, cnp.NPY_FLOAT64)
        cdef cnp.ndarray room = vector_of_type(
            (2 * min(rows.count, <Index>TALL_ROWS) + 1) * self.layout.columns, cnp.NPY_FLOAT64
        )
        cdef double* origin = <double*>cnp.PyArray_DATA(room)
        cdef double* target = <double*>cnp.PyArray_DATA(out)
        cdef double* end = target + rows.count * 2 * p
        cdef double* x[TALL_ROWS]
        cdef double* y[TALL_ROWS]
        if centre is not None:
            room[:p] = centre
        if centre is None or not peak(<f64v*>origin, p) < 1e290:  # subtracting it could overflow
            memset(origin, 0, p * sizeof(double))
        with nogil:
            while first < rows.count:
                white.count = min(<Index>TALL_ROWS, rows.count - first)
                for i in range(white.count):
                    x[i], y[i] = <double*>(rows.data + (first + i) * rows.stride), origin
                white = self.apply(x, y, white.count, 1, origin + self.layout.columns)
                for i in range(white.count):
                    join_rows(<f64v*>(white.data + i * white.stride), <f64v*>x[i], p, target, end)
                    target += 2 * p
                first += TALL_ROWS
        return out


cdef inline void join_rows(
    f64v* white, f64v* raw, Index p, double* out, double* end
) noexcept nogil:
    """Whole vectors are quicker to store, and what they spill before `end` is overwritten later."""
    cdef Index k = 0
    cdef unsigned undefined = 0
    while k < p:
        store(<f64v*>out, k, end - out, at(white, k)[0])
        undefined |= where(at(white, k)[0] != at(white, k)[0])
        k += lanes(raw)
    if undefined and not math.isnan(peak(raw, p)):  # an overflow, which must not pass for a gap
        for k in range(p):
            out[k] = INFINITY
    k = 0
    while k < p:
        store(<f64v*>out, p + k, end - out, load(raw, k, p))
        k += lanes(raw)


cdef void redo_waiting(Recipe* recipe, Workspace* w) noexcept nogil:
    """|W (x - y)| for the waiting pairs. Those that overflow get a second try in a greater unit."""
    cdef Waiting* pairs = w.waiting
    cdef double norms[TALL_ROWS]
    cdef double unit = 1
    cdef Index i, count
    cdef Rows white
    while pairs.count:
        count, pairs.count = pairs.count, 0
        white = (<Whitener>recipe.whitener).apply(pairs.x, pairs.y, count, unit, w.careful)
        prepare(
            &(<Whitener>recipe.whitener).norms, white.data, white.stride, count, <f64v*>NULL, norms
        )
        for i in range(count):
            pairs.places[i][0] = norms[i] * unit
            if unit == 1 and not norms[i] < INFINITY:
                add_waiting(pairs, pairs.x[i], pairs.y[i], pairs.places[i])
        unit = 2.0**600


cdef inline void add_waiting(Waiting* pairs, double* x, double* y, double* place) noexcept nogil:
    pairs.x[pairs.count], pairs.y[pairs.count], pairs.places[pairs.count] = x, y, place
    pairs.count += 1


cdef inline void quartiles(Rows* rows, Index k, Index p, f64v* middle, f64v* spread) noexcept nogil:
    """The median and the interquartile range of a vector of columns, with NaN sorted last."""
    cdef f64v ranked[SAMPLE_ROWS]
    cdef f64v v
    cdef Index i, j
    for i in range(SAMPLE_ROWS):
        v = load(<f64v*>(rows.data + i * rows.stride), k, p)
        v = choose(v == v, v, splat_f64(INFINITY))
        for j in range(i):
            ranked[j], v = vmin(ranked[j], v), vmax(ranked[j], v)
        ranked[i] = v
    store(middle, k, p, ranked[SAMPLE_ROWS // 2])
    store(spread, k, p, ranked[3 * SAMPLE_ROWS // 4] - ranked[SAMPLE_ROWS // 4])


def far_centre(operand, whitener):
    """A point among rows that lie so far out that most of their pairs would be taken again."""
    if operand.shape[0] < CENTRING_PAYS:
        return None
    cdef cnp.ndarray sample = in_rows(operand[:SAMPLE_ROWS], cnp.NPY_FLOAT64)
    cdef cnp.ndarray matrix = plain(whitener, cnp.NPY_FLOAT64, 2)
    cdef Index p = cnp.PyArray_DIM(sample, 1), k
    cdef cnp.ndarray found = matrix_of_type(2, p, cnp.NPY_FLOAT64)
    cdef f64v* middle = <f64v*>cnp.PyArray_DATA(found)
    cdef f64v* row = <f64v*>cnp.PyArray_DATA(matrix)
    cdef Rows rows = rows_of(sample)
    cdef Recipe unweighted
    cdef double distance = 0, spread = 0
    memset(&unweighted, 0, sizeof(Recipe))
    for k in range(round_up(p, lanes(row)) // lanes(row)):
        quartiles(&rows, k * lanes(row), p, middle, at(middle, p))
    for k in range(p):
        distance += math.fabs(pair_value(DOT, &unweighted, at(row, k * p), middle, 0, p))
        spread += math.fabs(pair_value(DOT, &unweighted, at(row, k * p), at(middle, p), 0, p))
    return found[0] if INFINITY > distance > 100 * spread else None

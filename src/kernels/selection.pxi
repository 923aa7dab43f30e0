# The sinks that keep few values: those that beat a bound, found by comparing whole vectors.
#
# A key is a distance, or minus a similarity, so that less is always better. All threads share one
# sink. A bound only ever tightens, so it is read without a lock: a stale one lets more through.

cdef extern from "<stdatomic.h>" nogil:
    ctypedef struct atomic_flag:
        pass
    enum:
        memory_order_acquire
        memory_order_release
    bint atomic_flag_test_and_set_explicit(atomic_flag*, int)
    void atomic_flag_clear_explicit(atomic_flag*, int)

cdef enum:
    SMALL_K = 48

cdef struct Entry:
    double key
    int64_t index

cdef struct Pile:
    # What one row has kept, or some rows. The lock spins: it is held for nanoseconds.
    double bound
    Entry* entries
    Index size
    atomic_flag lock


cdef inline unsigned passing(Lanes v, Lanes bound, bint greater) noexcept nogil:
    return where(v >= bound) if greater else where(v <= bound)


cdef inline Index next_passing(
    Lanes* row, Index j, Index columns, Lanes bound, bint greater
) noexcept nogil:
    """The start of the first vector from column j on in which a lane passes."""
    cdef Lanes best, worst = like(row, 2147483647 if Lanes is i32v else INFINITY)
    cdef int v
    while j + 8 * lanes(row) <= columns:
        best = -worst if greater else worst
        for v in range(8):
            best = vmax(at(row, j)[v], best) if greater else vmin(at(row, j)[v], best)
        if passing(best, bound, greater):
            break
        j += 8 * lanes(row)
    while j < columns and not passing(at(row, j)[0], bound, greater) & first_lanes(columns - j):
        j += lanes(row)
    return j


cdef class Selection(Sink):
    """`own` is the column that row 0 must pass over, and so on down the diagonal; or None."""

    cdef cnp.ndarray pile_array
    cdef Pile* piles
    cdef Index shift, mask  # row r has the pile (r >> shift) & mask
    cdef Index own
    cdef Index enough  # the most values of a row that are kept, if up to SMALL_K; else 0
    cdef double sign

    def __cinit__(self, Index rows, bint similarity, own, *_):
        self.selects = True
        self.sign = -1 if similarity else 1
        self.own = -rows if own is None else own

    cdef int make_piles(self, Index count, double bound) except -1:
        self.pile_array = np.zeros((count, sizeof(Pile)), np.uint8)
        self.piles = <Pile*>cnp.PyArray_DATA(self.pile_array)
        for i in range(count):
            self.piles[i].bound = bound
        return 0

    cdef int keep(self, Pile* pile, Index row, Index column, double key) noexcept nogil:
        """Take a value that passed. The pile's lock is held."""
        return 0

    cdef bint wants_ties(self, Pile* pile, Index column) noexcept nogil:
        """Whether a key that equals the bound is of use at this column or later."""
        return True

    cdef int add(self, Block* block) noexcept nogil:
        if block.kind == F64:
            return select_rows(self, block, <f64v*>block.values)
        if block.kind == F32:
            return select_rows(self, block, <f32v*>block.values)
        return select_rows(self, block, <i32v*>block.values)


cdef inline Pile* pile_of(Selection sink, Index row) noexcept nogil:
    return sink.piles + (row >> sink.shift & sink.mask)


cdef inline double bound_of(Selection sink, Index row) noexcept nogil:
    return (<volatile double*>&pile_of(sink, row).bound)[0]


cdef inline Lanes as_value(Selection sink, Lanes* p, double key, bint ties) noexcept nogil:
    """The value that has this key, or without ties the next better one."""
    if Lanes is i32v:
        key = min(key - (not ties), 2147483647.0)
    elif not ties and Lanes is f64v:
        key = math.nextafter(key, -INFINITY)
    elif not ties:
        key = math.nextafterf(<float>key, -INFINITY)
    return like(p, key * sink.sign)


cdef double first_bound(Lanes* values, Index columns, Index k, double sign) noexcept nogil:
    """A key that k of the values reach, and not many more: the k-th among the best of 2k runs.

    Without it, the first values of a row displace each other some k log(columns / k) times.
    """
    cdef double keys[2 * SMALL_K + 2 * MOST_LANES]
    cdef Index vectors = columns // lanes(values), v, t
    cdef Index runs = min(vectors, round_up(2 * k, lanes(values)) // lanes(values))
    cdef Index count = runs * lanes(values)
    cdef f64v rank, zero = splat_f64(0), greatest = splat_f64(-INFINITY)
    cdef Lanes best
    for v in range(runs):
        best = values[v * vectors // runs]
        for t in range(v * vectors // runs + 1, (v + 1) * vectors // runs):
            best = vmax(values[t], best) if sign < 0 else vmin(values[t], best)
        for t in range(lanes(values)):
            keys[v * lanes(values) + t] = sign * get(&best, t)
    for v in range(count // lanes(&rank)):
        rank = zero
        for t in range(count):
            rank = rank + choose(splat_f64(keys[t]) <= (<f64v*>keys)[v], splat_f64(1), zero)
        greatest = choose(rank >= splat_f64(k), vmax(-(<f64v*>keys)[v], greatest), greatest)
    greatest = join_lanes(LARGEST, greatest)
    return -get(&greatest, 0)


cdef int select_from(
    Selection sink, Lanes* values, Index j, Index columns, Index row, Index first_column
) noexcept nogil:
    cdef Pile* pile = pile_of(sink, row)
    cdef bint greater = sink.sign < 0
    cdef double key = NAN
    cdef Lanes bound = like(values, 0)
    cdef unsigned hits
    cdef Index k
    cdef int status = 0
    while atomic_flag_test_and_set_explicit(&pile.lock, memory_order_acquire):
        pass
    if sink.enough and pile.size == 0 and columns - j >= max(2 * sink.enough, lanes(values)):
        k = sink.enough + (0 <= row + sink.own - first_column < columns)
        pile.bound = first_bound(at(values, j), columns - j, k, sink.sign)
    while j < columns and status == 0:
        if key != pile.bound:
            key = pile.bound
            bound = as_value(sink, values, key, sink.wants_ties(pile, first_column + j))
        j = next_passing(values, j, columns, bound, greater)
        if j < columns:
            hits = passing(at(values, j)[0], bound, greater) & first_lanes(columns - j)
            while hits and status == 0:
                k = j + lowest_bit(hits)
                hits &= hits - 1
                if first_column + k != row + sink.own:
                    status = sink.keep(pile, row, first_column + k, sink.sign * get(values, k))
            j += lanes(values)
    atomic_flag_clear_explicit(&pile.lock, memory_order_release)
    return status


cdef inline int select_rows(Selection sink, Block* block, Lanes* values) noexcept nogil:
    cdef Index columns = block.columns, row, j
    cdef Lanes bound
    for row in range(block.first_row, block.first_row + block.rows):
        bound = as_value(sink, values, bound_of(sink, row), True)
        if sink.sign < 0:
            j = next_passing(values, 0, columns, bound, True)
        else:
            j = next_passing(values, 0, columns, bound, False)
        if j < columns and select_from(sink, values, j, columns, row, block.first_column):
            return -1
        values = <Lanes*>(<char*>values + block.stride)
    return 0

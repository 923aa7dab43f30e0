# Accumulation over sparse rows. Any step f that adds nothing for two zeros has
#
#     sum f(x, y) = sum f(x, 0) + sum f(0, y) + sum where both [f(x, y) - f(x, 0) - f(0, y)]
#
# The first two are totals of single rows. For the third, a strip of Y is inverted, from column to
# the rows that have it. Where the parts cancel, the pair is merged into dense rows and redone.

cdef enum:
    LONG_ROW = 2048  # two rows with more entries than this could drift in one running sum
    LISTS_AHEAD = 8  # the lists of postings that are on their way from memory

cdef object PADDING = np.zeros(2 * LISTS_AHEAD, np.int32)  # the look ahead runs on past a row

cdef struct SparseRow:
    double* values  # prepared
    int32_t* columns
    Index count
    double stat
    double totals[2]  # of each pass, against a row of zeros

cdef struct Posting:
    double value
    int32_t column, row

cdef struct Inverted:
    # Bucket b holds postings[starts[b]:starts[b + 1]]. A bucket is a column, or a hash of it.
    Posting* postings
    Index* starts
    int bits
    bint hashed


cdef inline SparseRow* sparse_row(Rows* rows, Index i) noexcept nogil:
    return <SparseRow*>rows.data + i


cdef inline Index bucket(Inverted* index, int64_t column) noexcept nogil:
    return home(column, index.bits) if index.hashed else column


cdef inline int bucket_bits(Index features, Index entries) noexcept nogil:
    cdef int bits = 1
    while <Index>1 << bits < min(features, 4 * entries):
        bits += 1
    return bits


cdef void invert(Rows* y, Inverted* index) noexcept nogil:
    """A counting sort of the strip's entries by bucket."""
    cdef Index buckets = <Index>1 << index.bits, j, t, b
    cdef SparseRow* row
    memset(index.starts, 0, (buckets + 2) * sizeof(Index))
    for j in range(y.count):
        row = sparse_row(y, j)
        for t in range(row.count):
            index.starts[bucket(index, row.columns[t]) + 2] += 1
    for b in range(buckets):
        index.starts[b + 2] += index.starts[b + 1]
    for j in range(y.count):
        row = sparse_row(y, j)
        for t in range(row.count):
            prefetch(index.postings + index.starts[bucket(index, row.columns[t + LISTS_AHEAD]) + 1])
            b = bucket(index, row.columns[t]) + 1
            index.postings[index.starts[b]] = Posting(row.values[t], row.columns[t], <int32_t>j)
            index.starts[b] += 1


cdef inline double term(Step step, double x, double y, Recipe* recipe) noexcept nogil:
    cdef f64v zero = splat_f64(0), one = splat_f64(1)
    cdef f64v value = advance_real(step, zero, splat_f64(x), splat_f64(y), one, one, recipe)
    return get(&value, 0)


cdef inline void add_shared(
    Step step, Inverted index, SparseRow* x, Recipe* recipe, double* sums
) noexcept nogil:
    cdef Posting* posting
    cdef double value, alone
    cdef int64_t column
    cdef Index t, b, place
    for t in range(x.count):
        column, value = x.columns[t], x.values[t]
        b, alone = bucket(&index, column), term(step, value, 0, recipe)
        prefetch(index.starts + bucket(&index, x.columns[t + 2 * LISTS_AHEAD]))
        posting = index.postings + index.starts[bucket(&index, x.columns[t + LISTS_AHEAD])]
        for place in range(4):
            prefetch(<char*>posting + 64 * place)
        for place in range(index.starts[b], index.starts[b + 1]):
            posting = index.postings + place
            if posting.column != column:
                continue
            if step == DOT:
                sums[posting.row] += value * posting.value
            else:
                sums[posting.row] += term(step, value, posting.value, recipe) - (
                    alone + term(step, 0, posting.value, recipe)
                )


cdef void add_shared_by(
    Step step, Inverted* index, SparseRow* x, Recipe* recipe, double* sums
) noexcept nogil:
    if step == DOT:
        add_shared(DOT, index[0], x, recipe, sums)
    elif step == SQUARED:
        add_shared(SQUARED, index[0], x, recipe, sums)
    elif step == ABSOLUTE:
        add_shared(ABSOLUTE, index[0], x, recipe, sums)
    else:
        add_shared(step, index[0], x, recipe, sums)


cdef Recipe for_length(Recipe* recipe, Index length) noexcept nogil:
    """The recipe for dense rows that hold only some of the columns."""
    cdef Recipe dense = recipe[0]
    dense.sparse = False
    dense.width = dense.prepared_width = dense.length = length
    dense.passes[0].length = dense.passes[1].length = length
    return dense


cdef Index merge(SparseRow* x, SparseRow* y, double* out) noexcept nogil:
    """Write the two rows one after the other, over the columns that either has. Gives how many."""
    cdef Index i = 0, j = 0, length = 0
    cdef double* second = out + x.count + y.count
    cdef bint in_x, in_y
    while i < x.count or j < y.count:
        in_x = j == y.count or (i < x.count and x.columns[i] <= y.columns[j])
        in_y = i == x.count or (j < y.count and y.columns[j] <= x.columns[i])
        out[length] = x.values[i] if in_x else 0
        second[length] = y.values[j] if in_y else 0
        i, j, length = i + in_x, j + in_y, length + 1
    memmove(out + length, second, length * sizeof(double))
    return length


cdef double merged_value(
    Recipe* recipe, int number, SparseRow* x, SparseRow* y, double* scratch
) noexcept nogil:
    if rewrites_rows(recipe) and (x.count == 0 or y.count == 0):
        return NAN
    cdef Index length = merge(x, y, scratch)
    cdef Step step = recipe.passes[number].step
    return pair_value(step, recipe, <f64v*>scratch, <f64v*>(scratch + length), 0, length)


cdef double careful_sparse(
    Recipe* recipe, SparseRow* x, SparseRow* y, double usual, double* scratch
) noexcept nogil:
    cdef Index length = merge(x, y, scratch)
    cdef Recipe dense = for_length(recipe, length)
    dense.in_double = &dense
    cdef f64v* rows = <f64v*>scratch
    return careful(&dense, rows, at(rows, length), 0, usual, scratch + 2 * length)


cdef void accumulate_sparse(
    Recipe* recipe, int number, Inverted* index, SparseRow* x, Rows* y, f64v* y_totals,
    f64v* sums, double* scratch,
) noexcept nogil:
    """One pass, for one row against a strip."""
    cdef Step step = recipe.passes[number].step
    cdef f64v own = splat_f64(x.totals[number]), both, v
    cdef Index vectors = round_up(y.count, lanes(sums)) // lanes(sums), j, k
    cdef unsigned doubt
    memset(sums, 0, vectors * sizeof(f64v))
    add_shared_by(step, index, x, recipe, <double*>sums)
    for j in range(vectors):
        both = own + y_totals[j]
        v = sums[j] = sums[j] + both
        doubt = where(
            ((v * splat_f64(16) < both) & (both > splat_f64(0))) | (both == splat_f64(INFINITY))
        )
        if x.count > LONG_ROW:
            for k in range(min(lanes(sums), y.count - j * lanes(sums))):
                doubt |= (sparse_row(y, j * lanes(sums) + k).count > LONG_ROW) << k
        while doubt:
            k = j * lanes(sums) + lowest_bit(doubt)
            doubt &= doubt - 1
            if k < y.count:
                put(sums, k, merged_value(recipe, number, x, sparse_row(y, k), scratch))


@cython.final
cdef class SparseRows:
    """Rows prepared for one recipe, from canonical CSR arrays that nothing else may change."""

    cdef object arrays
    cdef Rows rows

    cdef int fill(self, Recipe* recipe, csr) except -1:
        cdef double[::1] values = np.append(csr.data, 0.0)
        cdef int32_t[::1] columns = np.concatenate([csr.indices, PADDING], dtype=np.int32)
        cdef int64_t[::1] starts = csr.indptr.astype(np.int64)
        cdef double[::1] zeros = np.zeros(np.diff(starts).max(initial=1))
        cdef cnp.ndarray table = np.empty((csr.shape[0], sizeof(SparseRow)), np.uint8)
        cdef SparseRow* row
        cdef Recipe dense
        cdef Index i, number
        self.arrays, self.rows = (values, columns, table), rows_of(table)
        with nogil:
            for i in range(self.rows.count):
                row = sparse_row(&self.rows, i)
                row.values, row.columns = &values[starts[i]], &columns[starts[i]]
                row.count = starts[i + 1] - starts[i]
                dense = for_length(recipe, row.count)
                row.stat = prepare_double(&dense, <f64v*>row.values)
                for number in range(min(recipe.n_passes, 2)):
                    row.totals[number] = pass_value(
                        &dense, number, <f64v*>row.values, <f64v*>&zeros[0]
                    )
                    if row.count == 0 and rewrites_rows(recipe):
                        row.totals[number] = NAN  # a zero row cannot be normalised
        return 0

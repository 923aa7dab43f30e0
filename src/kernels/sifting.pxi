# A root costs as much as several features, so a search takes only those that its sink might keep.


cdef inline bint can_sift(Recipe* recipe, Cell* cell, Index row) noexcept nogil:
    """Whether a block that begins at this row should go through `sift_roots`."""
    return (
        cell.direct != NULL and (<Sink>cell.direct).selects and cell.mirror == NULL
        and recipe.finish == ROOT and recipe.result == recipe.lanes
        and recipe.ceiling == INFINITY and math.isnan(recipe.cutoff)
        and (<Selection>cell.direct).sign > 0
        and bound_of(<Selection>cell.direct, row) < INFINITY
    )


cdef int sift_roots(
    Recipe* recipe, Workspace* w, Selection sink, Rows* x, Rows* y, Index first_row,
    Index first_column, Real* sums,
) noexcept nogil:
    """The sums that pass become roots in their places."""
    cdef double widening = 1.0001 / recipe.factor, limit
    cdef void* row[MOST_PASSES]
    cdef unsigned doubt
    cdef Index i, j, count
    for i in range(x.count):
        row[0] = row[1] = sums
        j = 0
        while j < y.count:
            limit = bound_of(sink, first_row + i)
            limit = limit * limit * widening + least_safe(sums)
            limit = limit if limit < most_safe(sums) else INFINITY
            j = next_passing(sums, j, y.count, like(sums, limit), False)
            if j >= y.count:
                break
            count = min(lanes(sums), y.count - j)
            at(sums, j)[0] = finish_real(ROOT, recipe, row, j, like(sums, 0), like(sums, 0), &doubt)
            doubt &= first_lanes(count)
            while doubt:
                redo(recipe, w, x, i, y, j + lowest_bit(doubt), sums)
                doubt &= doubt - 1
            if select_from(sink, sums, j, j + count, first_row + i, first_column):
                return -1
            j += count
        sums = at(sums, w.columns)
    return 0

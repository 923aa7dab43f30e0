# What a kernel computes: the C form of fastmetric.engine.recipe.Recipe.

cpdef enum Step:
    # On real lanes, with d = x - y, a weight w and a scale s per feature:
    DOT               # x y
    WEIGHTED_DOT      # w x y, for rows of 0 and 1
    SQUARED           # d^2
    WEIGHTED_SQUARED  # w d^2
    SCALED_SQUARED    # (w d)^2
    ABSOLUTE          # w |d|
    ABSOLUTE_SUM      # w |x + y|
    CUBED             # w |d|^3
    HALF_POWERS       # the next, without logarithms, for a multiple of 1/2 below 16
    POWER             # w |d|^power
    TABLED_POWER      # the same from the recipe's table, with 0 for a subnormal d
    LARGEST           # the greatest |d|; drops NaN
    LEAST             # min(x, y); drops NaN
    RELATIVE          # w |d| / (|x| + |y|)
    NEAR              # 1 if |d| < w
    UNEQUAL           # w if x != y
    GAPPED_SQUARED    # d^2 unless either is NaN
    PRESENT           # w unless either is NaN
    EITHER            # w if x + y > 0
    NEITHER           # w if x = y = 0
    CAPPED            # w min(s |d|, 1) unless either is NaN
    CROSS_ENTROPY     # x y for a share and a logarithm, with 0 * -inf = 0
    MIXTURE_ENTROPY   # m log2 m, for m = (x + y) / 2
    # On 32-bit words:
    COMMON_BITS       # the bits of x & y
    DIFFERENT_BITS    # the bits of x ^ y: a Hamming count, with no finish left to do
    DIFFERENT_CODES   # the positions where any of `planes` consecutive words differ
    BYTE_DOT          # x y over signed bytes, in the chunks of rounding.pxi
    COMMON_NIBBLES    # the first two again, on the rows of nibbles.pxi
    DIFFERENT_NIBBLES

cpdef enum Preparation:
    # These leave the row alone and find its statistic:
    AS_GIVEN
    EXTREME          # infinity if a value is too great or small for RELATIVE, else 0
    TOTAL
    MASS             # the total, in float64, if no value is negative; else 0
    SQUARES
    NORM
    LAST             # the last column, which no pass reads
    FIRST_COSINE
    BIT_COUNT        # of the words that the second pass reads, or the only one
    # These make a new row:
    UNIT
    CENTRED_UNIT
    SHARES           # f = x / sum x
    ROOT_SHARES
    ENTROPY_SHARES   # f, with the statistic sum f log2 f
    LOG_SHARES       # f, then log2 f; the same statistic
    POWER_SHARES     # f^power, then f^(1 - power)

cpdef enum Finish:
    SUM  # on words, the sum as it is
    PRODUCT
    ROOT
    POWER_ROOT
    WHITENED_ROOT
    GAPPED_ROOT
    MAXIMUM
    OCTAGON
    RELATIVE_SUM
    QUOTIENT
    COSINE
    OVERLAP
    RELATIVE_ROOT
    GAUSSIAN
    EXPONENT  # of a Gaussian
    GREAT_CIRCLE
    AFFINITY
    DIVERGENCE
    MIXTURE_ROOT
    # On counts and sums of weights:
    COUNT
    RATIO
    APART_ROOT
    YULE
    PHI
    OCHIAI

cdef enum Kind:
    F64
    F32
    I32

cdef enum:
    MOST_PASSES = 4
    CHUNK = 128  # features summed before the partial sum joins the total, which bounds the drift
    SLAB = 2048  # the most features of Y that are packed at once

cdef struct Pass:
    Step step
    Index x_start, y_start, length

cdef struct Recipe:
    Preparation preparation
    Pass passes[MOST_PASSES]
    int n_passes
    Finish finish
    Kind lanes, working, result  # the types of the rows, of finished values and of returned ones
    Index width, prepared_width  # elements in a row as given, and as the passes see it
    Index length                 # the elements that preparation and the first pass work on
    Index packed_start, packed_stop  # the part of a prepared Y row that any pass reads
    void* weights                # in the lanes' type, by position in X's row; NULL for ones
    void* scales
    double* exact_weights
    void* whitener               # the Whitener, for WHITENED_ROOT
    double* table                # for TABLED_POWER: see elementary.pxi
    Index anchor                 # the feature of greatest weight
    int planes
    double power, factor, floor, ceiling, least_sum
    double total                 # of the weights, or the number of features
    double above[6]              # the forms of COUNT and RATIO: see tallies.pxi
    double below[6]
    double empty[2]              # the value of 0/0 where b + c is 0, and where it is not
    double cutoff, height        # a value becomes 0 below the cutoff, else the height; NaN: no cut
    bint similarity
    bint of_bits                 # the first sum is a, and the statistics are the counts of ones
    bint sparse                  # a row is a SparseRow
    bint splits                  # rows are split as in nibbles.pxi
    bint expands                 # tiles take squared distances as in expansion.pxi
    double least_share           # of |x|^2 + |y|^2, for an expanded square to be trusted
    Recipe* in_double            # the same recipe on float64 lanes, for the careful path

cdef struct Rows:
    char* data
    Index stride  # in bytes
    Index count
    void* stats   # one per row in the lanes' type, with room for a last whole vector

cdef double ONES_F64[SLAB]
cdef float ONES_F32[SLAB]
cdef Index filled
for filled in range(SLAB):
    ONES_F64[filled] = ONES_F32[filled] = 1


cdef inline Lanes* per_feature(Lanes* values, Index start) noexcept nogil:
    """A slab's worth of weights or scales from `start` on."""
    if values != NULL:
        return at(values, start)
    return <Lanes*>ONES_F64 if Lanes is f64v else <Lanes*>ONES_F32


cdef inline double least_safe(Real* p) noexcept nogil:
    """A sum above this has lost nothing to terms that underflowed."""
    return 1e-290 if Real is f64v else 1e-28


cdef inline double most_safe(Real* p) noexcept nogil:
    """Sums below this can be added without overflow."""
    return 1e307 if Real is f64v else 1e37


cdef inline unsigned unsafe(Real v) noexcept nogil:
    """The lanes that may have underflowed or overflowed. NaN is not among them."""
    return where((v < like(&v, least_safe(&v))) | (v > like(&v, most_safe(&v))))


cdef inline Real if_unsafe(Real v, Real yes, Real no) noexcept nogil:
    return choose((v < like(&v, least_safe(&v))) | (v > like(&v, most_safe(&v))), yes, no)


cdef inline bint rewrites_rows(Recipe* recipe) noexcept nogil:
    return recipe.preparation >= UNIT


cdef inline Index kind_size(Kind kind) noexcept nogil:
    return 8 if kind == F64 else 4


cdef inline Rows some_rows(Rows* rows, Index first, Index count, Index stat_size) noexcept nogil:
    return Rows(
        rows.data + first * rows.stride, rows.stride, count, <char*>rows.stats + first * stat_size
    )


cdef inline Rows rows_of(cnp.ndarray array) noexcept:
    return Rows(
        cnp.PyArray_BYTES(array), cnp.PyArray_STRIDE(array, 0), cnp.PyArray_DIM(array, 0), NULL
    )

include "../kernels/tier.pxi"

"""The steps of growing a boosted tree, inlined into `simd.grower`."""

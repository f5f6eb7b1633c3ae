//! How many waves of a shader a SIMD can hold.

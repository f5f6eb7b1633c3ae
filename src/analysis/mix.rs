//! A shader's instruction mix and unit utilisation.

//! Links each wait to the operations that it waited for.

//! Writers for B00P and RDF files.

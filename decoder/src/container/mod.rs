//! B00P and RDF files, read into one [`Capture`].

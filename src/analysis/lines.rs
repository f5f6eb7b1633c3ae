//! Figures for each line of a listing.

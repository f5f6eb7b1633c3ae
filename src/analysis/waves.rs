//! Figures for each wave, and sets of waves.

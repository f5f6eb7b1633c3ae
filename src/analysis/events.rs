//! Draws, dispatches and barriers under their labels, with their durations.

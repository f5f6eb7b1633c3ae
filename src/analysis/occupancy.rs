//! Waves in flight over time.

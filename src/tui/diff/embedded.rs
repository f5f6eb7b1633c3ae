//! A comparison for a viewer that is already open.

use std::sync::Arc;

use super::{Comparison, Context, Pair, Session, Shell};

pub fn shell(cx: Context, sessions: [Arc<Session>; 2], pairs: Vec<Pair>) -> Shell {
    super::shell(cx, Comparison { sessions, pairs })
}

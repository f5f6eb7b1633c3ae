//! The operations that are outstanding on one of a wave's counters.

use std::collections::VecDeque;

use rgp_decoder::isa::Operation;

/// No counter goes higher, so older operations must have finished.
const MAX_OUTSTANDING: usize = 63;

#[derive(Clone, Copy)]
pub struct Pending {
    /// Index into the wave's records.
    pub record: usize,
    pub operation: Operation,
    /// It may have finished at an earlier wait, or may not be on this counter at all.
    pub doubtful: bool,
}

impl Pending {
    /// Operations with the same answer finish in the order of their issue.
    fn order(&self) -> Option<Operation> {
        use Operation::*;
        match self.operation {
            ScalarLoad | ScalarStore | Flat => None,
            VectorLoad | VectorStore | ImageSample | Bvh => Some(VectorLoad),
            other => Some(other),
        }
    }
}

#[derive(Default)]
pub struct Queue(VecDeque<Pending>);

impl Queue {
    pub fn push(&mut self, pending: Pending) {
        if self.0.len() == MAX_OUTSTANDING {
            self.0.pop_front();
        }
        self.0.push_back(pending);
    }

    /// Waits until at most `allowed` operations are outstanding, and appends those that the wait
    /// may have been for. Returns whether they finish in a known order.
    pub fn wait(&mut self, allowed: usize, causes: &mut Vec<Pending>) -> bool {
        let Some(excess @ 1..) = self.0.len().checked_sub(allowed) else { return true };
        let first = self.0[0].order();
        let is_ordered = first.is_some() && self.0.iter().all(|pending| pending.order() == first);
        if is_ordered || allowed == 0 {
            causes.extend(self.0.drain(..excess));
            return is_ordered;
        }
        // Any of them may be the ones that finished. Only an operation with `allowed` younger ones
        // of its own order behind it is sure to be.
        self.0.iter_mut().for_each(|pending| pending.doubtful = true);
        causes.extend(&self.0);
        let mut younger = Vec::new();
        for place in (0..self.0.len()).rev() {
            let Some(order) = self.0[place].order() else { continue };
            if younger.iter().filter(|&&other| other == order).count() >= allowed {
                self.0.remove(place);
            } else {
                younger.push(order);
            }
        }
        false
    }
}

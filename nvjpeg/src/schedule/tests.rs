//! The scheduler on a model of the engines: some of its rules, its state machine in a
//! simulation, and its threads in random interleavings.

mod interleavings;
mod model;
mod rules;
mod simulation;

use crate::job::{Mailbox, Reply};
use crate::testing::check;

//! Captures in progress, and the graphs that they give.

use std::collections::BTreeMap;

use crate::driver::Handle;
use crate::schedule::Clock;
use crate::status::{Result, STREAM_CAPTURE_INVALIDATED, STREAM_CAPTURE_UNJOINED, violation};
use crate::work::Work;

struct Node {
    work: Work,
    stream: Handle,
    /// What comes before it, itself included, counted in nodes of each stream.
    clock: Clock,
}

pub struct Recording {
    pub gpu: usize,
    pub first_stream: Handle,
    pub is_invalidated: bool,
    /// For each stream of the capture, what comes before its next node.
    pub clocks: BTreeMap<Handle, Clock>,
    nodes: Vec<Node>,
}

impl Recording {
    pub fn new(gpu: usize, first_stream: Handle) -> Self {
        let clocks = BTreeMap::from([(first_stream, Clock::new())]);
        Self { gpu, first_stream, is_invalidated: false, clocks, nodes: Vec::new() }
    }

    pub fn add(&mut self, stream: Handle, work: Work) {
        let clock = self.clocks.entry(stream).or_default();
        *clock.entry(stream).or_default() += 1;
        self.nodes.push(Node { work, stream, clock: clock.clone() });
    }

    /// Also brings `stream` into the capture.
    pub fn wait(&mut self, stream: Handle, awaited: &Clock) {
        let clock = self.clocks.entry(stream).or_default();
        for (&other, &position) in awaited {
            let known = clock.entry(other).or_default();
            *known = position.max(*known);
        }
    }

    /// Since no two nodes race, a replay can run them in the order of their capture.
    pub fn finish(self) -> Result<Graph> {
        if self.is_invalidated {
            return Err(STREAM_CAPTURE_INVALIDATED);
        }
        let is_before =
            |node: &Node, clock: &Clock| clock.get(&node.stream) >= node.clock.get(&node.stream);
        if !self.nodes.iter().all(|node| is_before(node, &self.clocks[&self.first_stream])) {
            return Err(STREAM_CAPTURE_UNJOINED);
        }
        for (index, later) in self.nodes.iter().enumerate() {
            let races = |node: &Node| {
                !is_before(node, &later.clock) && node.work.conflicts_with(&later.work)
            };
            if let Some(earlier) = self.nodes[..index].iter().position(races) {
                violation!("race: nothing orders node {index} of a graph after node {earlier}");
            }
        }
        let works = self.nodes.into_iter().map(|node| node.work).collect();
        Ok(Graph { gpu: self.gpu, works, last_launch: Clock::new() })
    }
}

/// A graph, or an executable one.
#[derive(Clone)]
pub struct Graph {
    pub gpu: usize,
    pub works: Vec<Work>,
    pub last_launch: Clock,
}

#[derive(Default)]
pub struct Graphs {
    pub recordings: BTreeMap<Handle, Recording>,
    pub finished: BTreeMap<Handle, Graph>,
}

impl Graphs {
    /// The capture that `stream` is part of.
    pub fn capture_of(&self, stream: Handle) -> Option<Handle> {
        let mut recordings = self.recordings.iter();
        recordings.find(|(_, found)| found.clocks.contains_key(&stream)).map(|(&handle, _)| handle)
    }

    pub fn recording_of(&mut self, stream: Handle) -> Option<&mut Recording> {
        self.recordings.get_mut(&self.capture_of(stream)?)
    }
}

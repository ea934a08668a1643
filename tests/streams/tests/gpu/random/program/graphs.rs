//! The steps that capture, replay and end graphs.

use std::mem;
use std::ops::Range;

use cuda_stream::{DeviceBuffer, Error, Graph, PinnedBuffer, Stream};
use cuda_stream_tests::{TestResult, block_on};

use super::{Buffer, Program, catch, compare, unwind};

/// Works on `range` of one device buffer, and the same range of the other or all the pinned one.
struct Node {
    kind: Kind,
    target: usize,
    range: Range<usize>,
}

#[derive(Clone, Copy)]
enum Kind {
    Fill(u32),
    Add(u32),
    Copy,
    Upload,
    Download,
}

pub struct Recorded {
    graph: Graph<(Vec<DeviceBuffer<u32>>, PinnedBuffer<u32>)>,
    nodes: Vec<Node>,
    on_device: [Vec<u32>; 2],
    on_host: Vec<u32>,
}

/// The target and the other one.
fn pair<T>(both: &mut [T], target: usize) -> (&mut T, &mut T) {
    let [target, other] = both.get_disjoint_mut([target, 1 - target]).expect("there are two");
    (target, other)
}

impl Recorded {
    fn replay(&mut self, stream: &Stream) -> TestResult {
        for Node { kind, target, range } in &self.nodes {
            let (to, from) = pair(&mut self.on_device, *target);
            let (to, from) = (&mut to[range.clone()], &from[range.clone()]);
            match *kind {
                Kind::Fill(value) => to.fill(value),
                Kind::Add(addend) => {
                    to.iter_mut().zip(from).for_each(|(to, x)| *to = x.wrapping_add(addend))
                }
                Kind::Copy => to.copy_from_slice(from),
                Kind::Upload => to.copy_from_slice(&self.on_host),
                Kind::Download => self.on_host.copy_from_slice(to),
            }
        }
        Ok(stream.replay(&mut self.graph)?)
    }
}

impl Program<'_> {
    fn node(&mut self, device_len: usize, len: usize) -> Node {
        let (start, number) = (self.rng.usize(..=device_len - len), self.rng.u32(..));
        let kinds =
            [Kind::Fill(number), Kind::Add(number), Kind::Copy, Kind::Upload, Kind::Download];
        Node {
            kind: kinds[self.rng.usize(..5)],
            target: self.rng.usize(..2),
            range: start..start + len,
        }
    }

    /// Captures work on two buffers from up to three streams. The capture may fail or panic.
    pub(super) fn capture(&mut self) -> TestResult {
        let (first, second) = (self.buffers.pop().unwrap(), self.buffers.pop().unwrap());
        let device_len = first.model.len().min(second.model.len());
        let len = self.rng.usize(..=device_len);
        let on_host = self.numbers(len);
        let nodes = Vec::from_iter((0..self.rng.usize(..8)).map(|_| self.node(device_len, len)));
        let buffers = (vec![first.on_device, second.on_device], self.pinned(&on_host)?);
        let (gpu, rng, ending) = (self.gpu, &mut self.rng.fork(), self.rng.u32(..8));
        let capture = || {
            gpu.device.capture(buffers, |capture, (mut on_device, mut on_host)| {
                let streams = [capture, &capture.branch()?, &capture.branch()?];
                for Node { kind, target, range } in &nodes {
                    let stream = streams[rng.usize(..3)];
                    let (to, from) = pair(&mut on_device, *target);
                    let to = to.reborrow().slice(range.clone())?;
                    let from = from.as_slice().slice(range.clone())?;
                    match *kind {
                        Kind::Fill(value) => stream.fill(to, value),
                        Kind::Add(addend) => gpu.capture_add(stream, from, to, addend),
                        Kind::Copy => stream.copy(from, to),
                        Kind::Upload => stream.upload(&on_host, to),
                        Kind::Download => stream.download(&to, &mut on_host),
                    }?;
                }
                match ending {
                    0 => unwind(),
                    1 => Err(Error::other("gave up")),
                    _ => Ok(()),
                }
            })
        };
        if ending == 0 {
            return catch(|| Ok(capture()?));
        }
        let on_device = [first.model, second.model];
        match capture() {
            Ok(graph) => self.graphs.push(Recorded { graph, nodes, on_device, on_host }),
            Err(rejected) if ending == 1 => self.take_back(rejected.recover()?.0, on_device),
            Err(rejected) => return Err(rejected.into()),
        }
        Ok(())
    }

    fn take_back(&mut self, buffers: Vec<DeviceBuffer<u32>>, models: [Vec<u32>; 2]) {
        let buffers = buffers.into_iter().zip(models);
        self.buffers.extend(buffers.map(|(on_device, model)| Buffer { on_device, model }));
    }

    pub(super) fn take_apart(&mut self, recorded: Recorded) -> TestResult {
        let (buffers, pinned) = recorded.graph.into_buffers()?;
        self.take_back(buffers, recorded.on_device);
        compare(&pinned, &recorded.on_host)
    }

    pub(super) fn use_a_graph(&mut self, stream: &Stream) -> TestResult {
        let mut recorded = self.graphs.pop().expect("the caller has checked");
        let (index, number) = (self.rng.usize(..2), self.rng.u32(..));
        let Recorded { graph, on_device, on_host, .. } = &mut recorded;
        match self.rng.u32(..12) {
            0..5 => recorded.replay(stream)?,
            5 | 6 => {
                on_device[index].fill(number);
                stream.fill(&mut graph.buffers().0[index], number)?;
            }
            7 => {
                let pending = stream.download(&graph.buffers().0[index])?;
                self.transfers
                    .push(super::Transfer { pending, expected: on_device[index].clone() });
            }
            8 | 9 => {
                let (_, pinned) =
                    if self.rng.bool() { graph.wait()? } else { block_on(graph.wait_async())? };
                compare(pinned, on_host)?;
                pinned.fill(number);
                on_host.fill(number);
            }
            10 => return self.take_apart(recorded),
            _ => {
                recorded.replay(stream)?;
                if self.forgets() {
                    mem::forget(recorded);
                }
                return Ok(());
            }
        }
        self.graphs.push(recorded);
        Ok(())
    }
}

//! One random program. Each step does the same to the GPU's buffers and to their models.

mod graphs;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;
use std::{mem, thread};

use cuda_stream::{
    DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, LaunchConfig, Pending, PinnedBuffer, Rows,
    Stream,
};
use cuda_stream_tests::{Gpu, TestResult, block_on};

use graphs::Recorded;

const STEPS: usize = 40;
const THREAD_STEPS: usize = 10;
/// Two of the pools' block sizes, so that blocks are reused all the time.
const LONGEST: usize = 200;

struct Buffer {
    on_device: DeviceBuffer<u32>,
    model: Vec<u32>,
}

struct Transfer {
    pending: Pending<PinnedBuffer<u32>>,
    expected: Vec<u32>,
}

pub struct Program<'a> {
    gpu: &'a Gpu,
    /// A second GPU if there is one, or else the first opened again.
    peer: &'a Gpu,
    rng: fastrand::Rng,
    may_forget: bool,
    streams: Vec<Stream>,
    buffers: Vec<Buffer>,
    /// What other threads read at the same time. Empty on the main thread.
    shared: &'a [Buffer],
    transfers: Vec<Transfer>,
    graphs: Vec<Recorded>,
}

fn compare(found: &[u32], expected: &[u32]) -> TestResult {
    if found == expected {
        return Ok(());
    }
    Err(format!("the GPU's result differs from the model:\n{found:x?}\n{expected:x?}").into())
}

/// Unwinds without the panic hook's message.
fn unwind() -> ! {
    panic::resume_unwind(Box::new("on purpose"))
}

/// Runs `work`, which must end in `unwind`.
fn catch<T>(work: impl FnOnce() -> TestResult<T>) -> TestResult {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Err(payload) if payload.downcast_ref() == Some(&"on purpose") => Ok(()),
        Err(payload) => panic::resume_unwind(payload),
        Ok(outcome) => outcome.and(Err("the panic was swallowed".into())),
    }
}

impl<'a> Program<'a> {
    pub fn run(gpu: &'a Gpu, peer: &'a Gpu, seed: u64, may_forget: bool) -> TestResult {
        let streams = vec![gpu.first.clone(), gpu.second.clone(), gpu.device.default_stream()];
        let (rng, buffers, transfers) = (fastrand::Rng::with_seed(seed), Vec::new(), Vec::new());
        let mut program = Self {
            gpu,
            peer,
            rng,
            may_forget,
            streams,
            buffers,
            shared: &[],
            transfers,
            graphs: Vec::new(),
        };
        (0..STEPS).try_for_each(|_| program.step())?;
        while let Some(recorded) = program.graphs.pop() {
            program.take_apart(recorded)?;
        }
        for Transfer { pending, expected } in mem::take(&mut program.transfers) {
            compare(&pending.wait()?, &expected)?;
        }
        for buffer in mem::take(&mut program.buffers) {
            compare(&program.stream().download_vec(&buffer.on_device)?, &buffer.model)?;
        }
        Ok(())
    }

    fn step(&mut self) -> TestResult {
        let stream = self.stream();
        if self.buffers.len() < 2 {
            return self.allocate(&stream);
        }
        // The last buffer is the step's target, and the last transfer the one to settle.
        self.rng.shuffle(&mut self.buffers);
        self.rng.shuffle(&mut self.transfers);
        match self.rng.u32(..120) {
            0..10 => self.allocate(&stream),
            10..18 => self.discard(),
            18..28 => self.upload(&stream),
            28..35 => self.fill(&stream),
            35..55 => self.write_from_another_buffer(&stream),
            55..69 => self.download(&stream),
            69..85 => self.settle(),
            85..89 => Ok(self.gpu.delay(&stream, self.rng.i64(0..100))?),
            89..93 => self.synchronize(&stream),
            93..96 => self.panic(&stream),
            96..98 => self.housekeeping(),
            98..101 => self.pass_through_the_peer(&stream),
            101..103 => self.check_on_the_host(&stream),
            103..118 if !self.graphs.is_empty() => self.use_a_graph(&stream),
            // Another thread's `Device::synchronize` would spoil a capture.
            103..118 if self.shared.is_empty() => self.capture(),
            118.. if self.shared.is_empty() => self.fork(),
            _ => self.download(&stream),
        }
    }

    fn stream(&mut self) -> Stream {
        self.streams[self.rng.usize(..self.streams.len())].clone()
    }

    fn numbers(&mut self, len: usize) -> Vec<u32> {
        (0..len).map(|_| self.rng.u32(..)).collect()
    }

    /// From the pool, or registered in place.
    fn pinned(&mut self, numbers: &[u32]) -> TestResult<PinnedBuffer<u32>> {
        match self.rng.u32(..4) {
            0 => Ok(self.gpu.device.register(numbers.to_vec())?),
            _ => Ok(self.gpu.device.pinned_from_slice(numbers)?),
        }
    }

    fn forgets(&mut self) -> bool {
        self.may_forget && self.rng.u32(..8) == 0
    }

    fn target(&mut self) -> &mut Buffer {
        self.buffers.last_mut().expect("a step has two buffers")
    }

    /// All of the target, or any part of it.
    fn target_range(&mut self) -> Range<usize> {
        let len = self.target().model.len();
        let start = self.rng.usize(..=len);
        if self.rng.bool() { 0..len } else { start..self.rng.usize(start..=len) }
    }

    /// Rows that fit both lengths, and the pairs of indices that they copy.
    fn rows(&mut self, from_len: usize, to_len: usize) -> (Rows, Vec<(usize, usize)>) {
        let height = self.rng.usize(1..5);
        let width = self.rng.usize(..=from_len.min(to_len) / height);
        let [from, to] = [from_len, to_len].map(|len| self.rng.usize(width..=len / height));
        let pairs = (0..height).flat_map(|y| (0..width).map(move |x| (y * from + x, y * to + x)));
        (Rows::new(width, height).source_pitch(from).destination_pitch(to), pairs.collect())
    }

    fn allocate(&mut self, stream: &Stream) -> TestResult {
        let len = self.rng.usize(..LONGEST);
        let mut model = self.numbers(len);
        let on_device = match self.rng.u32(..5) {
            0 => stream.upload_slice(&model)?,
            1 | 2 => {
                model.fill(0);
                stream.zeros(len)?
            }
            _ => {
                let (on_device, pending) = stream.upload(self.pinned(&model)?)?;
                self.transfers.push(Transfer { pending, expected: model.clone() });
                on_device
            }
        };
        self.buffers.push(Buffer { on_device, model });
        Ok(())
    }

    fn discard(&mut self) -> TestResult {
        let buffer = self.buffers.pop();
        if self.forgets() {
            mem::forget(buffer);
        }
        Ok(())
    }

    fn upload(&mut self, stream: &Stream) -> TestResult {
        let range = self.target_range();
        let expected = self.numbers(range.len());
        let pinned = self.pinned(&expected)?;
        let rows = (self.rng.u32(..4) == 0).then(|| self.rows(range.len(), range.len()));
        let target = self.target();
        let (to, model) = (target.on_device.slice_mut(range.clone())?, &mut target.model[range]);
        let pending = if let Some((rows, pairs)) = rows {
            pairs.into_iter().for_each(|(from, to)| model[to] = expected[from]);
            stream.upload_rows(pinned, to, &rows)?
        } else {
            model.copy_from_slice(&expected);
            stream.upload_into(pinned, to)?
        };
        self.transfers.push(Transfer { pending, expected });
        Ok(())
    }

    fn fill(&mut self, stream: &Stream) -> TestResult {
        let (range, value) = (self.target_range(), self.rng.u32(..));
        let target = self.target();
        target.model[range.clone()].fill(value);
        Ok(stream.fill(target.on_device.slice_mut(range)?, value)?)
    }

    /// Copies or adds from another buffer, which may be one that other threads are reading.
    fn write_from_another_buffer(&mut self, stream: &Stream) -> TestResult {
        let range = self.target_range();
        let (mut target, own) = (self.buffers.pop().unwrap(), self.buffers.pop().unwrap());
        let source = self.shared.get(self.rng.usize(..2)).unwrap_or(&own);
        let len = range.len().min(source.model.len());
        let (start, addend) = (self.rng.usize(..=source.model.len() - len), self.rng.u32(..));
        let (from, from_model) =
            (source.on_device.slice(start..start + len)?, &source.model[start..start + len]);
        let range = range.start..range.start + len;
        let (to, to_model) = (target.on_device.slice_mut(range.clone())?, &mut target.model[range]);
        match self.rng.u32(..10) {
            0..3 => {
                to_model.copy_from_slice(from_model);
                stream.copy(from, to)?;
            }
            3..5 => {
                let (rows, pairs) = self.rows(len, len);
                pairs.into_iter().for_each(|(from, to)| to_model[to] = from_model[from]);
                stream.copy_rows(from, to, &rows)?;
            }
            way => {
                to_model
                    .iter_mut()
                    .zip(from_model)
                    .for_each(|(to, x)| *to = x.wrapping_add(addend));
                match way {
                    5 => self.add_then_give_up(stream, from, to, addend)?,
                    6 => self.add_unordered(stream, from, to, addend)?,
                    _ => self.gpu.add(stream, from, to, addend)?,
                }
            }
        }
        self.buffers.extend([own, target]);
        Ok(())
    }

    /// As a library whose wrapper fails or panics after it has queued its work.
    fn add_then_give_up(
        &mut self,
        stream: &Stream,
        from: DeviceSlice<'_, u32>,
        to: DeviceSliceMut<'_, u32>,
        addend: u32,
    ) -> TestResult {
        let (panics, len) = (self.rng.bool(), from.len());
        catch::<()>(|| {
            let outcome = stream.enqueue::<()>(|op| {
                let arguments = (op.read(from)?, op.write(to)?, len, addend);
                // SAFETY: the arguments match, and both are declared and hold `len` elements.
                unsafe {
                    stream.launch(&self.gpu.add, &LaunchConfig::for_elements(len), arguments)
                }?;
                if panics { unwind() } else { Err(Error::other("gave up")) }
            });
            match outcome {
                Err(error) if error.to_string() == "gave up" => unwind(),
                outcome => Ok(outcome?),
            }
        })
    }

    /// As an engine that ignores its stream: the work runs on another one, which `stream` then joins.
    fn add_unordered(
        &mut self,
        stream: &Stream,
        from: DeviceSlice<'_, u32>,
        to: DeviceSliceMut<'_, u32>,
        addend: u32,
    ) -> TestResult {
        let (engine, len) = (self.stream(), from.len());
        Ok(stream.enqueue(|op| {
            let arguments = (from, op.write_unordered(to)?, len, addend);
            // SAFETY: the arguments match, and both are declared and hold `len` elements.
            unsafe { engine.launch(&self.gpu.add, &LaunchConfig::for_elements(len), arguments) }?;
            stream.wait_for(&engine.record()?)
        })?)
    }

    fn download(&mut self, stream: &Stream) -> TestResult {
        let range = self.target_range();
        let rows = (self.rng.u32(..4) == 0).then(|| self.rows(range.len(), range.len()));
        let mut expected = self.numbers(range.len());
        let pinned = self.pinned(&expected)?;
        let source = self.buffers.last().unwrap();
        let (from, model) = (source.on_device.slice(range.clone())?, &source.model[range]);
        let pending = if let Some((rows, pairs)) = rows {
            pairs.into_iter().for_each(|(from, to)| expected[to] = model[from]);
            stream.download_rows(from, pinned, &rows)?
        } else {
            expected.copy_from_slice(model);
            if self.rng.bool() {
                stream.download(from)?
            } else {
                stream.download_into(from, pinned)?
            }
        };
        self.transfers.push(Transfer { pending, expected });
        Ok(())
    }

    fn settle(&mut self) -> TestResult {
        let Some(Transfer { pending, expected }) = self.transfers.pop() else { return Ok(()) };
        let mut pinned = match self.rng.u32(..10) {
            _ if self.forgets() => {
                mem::forget(pending);
                return Ok(());
            }
            0 => block_on(pending)?,
            1 | 2 => pending.wait()?,
            3 if pending.is_done()? => pending.wait()?,
            4 if pending.wait_timeout(Duration::from_micros(1))? => pending.wait()?,
            _ => return Ok(()),
        };
        compare(&pinned, &expected)?;
        // It is the host's again, so this must disturb nothing.
        pinned.fill(0xBAD);
        if self.rng.bool()
            && let Ok(numbers) = pinned.unregister::<Vec<u32>>()
        {
            assert!(numbers.iter().all(|&number| number == 0xBAD));
        }
        Ok(())
    }

    /// Has the other GPU add to part of the target, with each copy on a stream of either.
    fn pass_through_the_peer(&mut self, stream: &Stream) -> TestResult {
        let (range, peer, addend) = (self.target_range(), self.peer, self.rng.u32(..));
        let [out, back] = [(); 2].map(|()| if self.rng.bool() { stream } else { &peer.first });
        let (mut there, mut sum) =
            (peer.first.zeros(range.len())?, peer.second.zeros(range.len())?);
        let Buffer { on_device, model } = self.target();
        out.copy_peer(on_device.slice(range.clone())?, &mut there)?;
        peer.add(&peer.second, &there, &mut sum, addend)?;
        back.copy_peer(&sum, on_device.slice_mut(range.clone())?)?;
        model[range].iter_mut().for_each(|number| *number = number.wrapping_add(addend));
        Ok(())
    }

    /// Has a host function take a download. It returns what it took, to be dropped elsewhere.
    fn check_on_the_host(&mut self, stream: &Stream) -> TestResult {
        let download = stream.download(&self.target().on_device)?;
        let call = stream.call_on_host(|| download.wait())?;
        if self.rng.bool() {
            compare(&call.wait()?.expect("it does not panic")?, &self.target().model)?;
        }
        Ok(())
    }

    fn synchronize(&mut self, stream: &Stream) -> TestResult {
        Ok(match self.rng.u32(..8) {
            0 => self.gpu.device.synchronize(),
            1 | 2 => stream.synchronize(),
            3 => stream.record()?.wait(),
            _ => stream.wait_for(&self.stream().record()?),
        }?)
    }

    /// Unwinds through a buffer and a transfer in flight, from inside an operation that holds them.
    fn panic(&mut self, stream: &Stream) -> TestResult {
        let (buffer, transfer) = (self.buffers.pop().unwrap(), self.transfers.pop());
        catch(move || {
            let _download = stream.download(&buffer.on_device)?;
            Ok(stream.enqueue_holding(transfer, |_, _| unwind()).map_err(Error::from)?)
        })
    }

    fn housekeeping(&mut self) -> TestResult {
        match self.rng.u32(..8) {
            0 => self.gpu.device.pinned_pool().trim()?,
            1..4 => self.gpu.device.device_pool().trim()?,
            // The old stream may be dropped with work on it.
            _ => self.streams[self.rng.usize(..3)] = self.gpu.device.stream()?,
        }
        Ok(())
    }

    /// Deals the buffers and transfers to threads, which share the streams and read one buffer.
    fn fork(&mut self) -> TestResult {
        let shared = self.buffers.split_off(self.buffers.len() - 1);
        let threads = self.rng.usize(2..4);
        let parts = Vec::from_iter((1..=threads).rev().map(|left| Program {
            gpu: self.gpu,
            peer: self.peer,
            graphs: self.graphs.drain(..self.graphs.len() / left).collect(),
            rng: self.rng.fork(),
            may_forget: self.may_forget,
            streams: self.streams.clone(),
            buffers: self.buffers.drain(..self.buffers.len() / left).collect(),
            shared: &shared,
            transfers: self.transfers.drain(..self.transfers.len() / left).collect(),
        }));
        thread::scope(|scope| {
            let running = Vec::from_iter(parts.into_iter().map(|mut part| {
                scope.spawn(move || {
                    (0..THREAD_STEPS).try_for_each(|_| part.step())?;
                    TestResult::Ok((part.buffers, part.transfers, part.graphs))
                })
            }));
            for thread in running {
                let (buffers, transfers, graphs) =
                    thread.join().expect("the thread does not panic")?;
                self.buffers.extend(buffers);
                self.transfers.extend(transfers);
                self.graphs.extend(graphs);
            }
            TestResult::Ok(())
        })?;
        self.buffers.extend(shared);
        Ok(())
    }
}

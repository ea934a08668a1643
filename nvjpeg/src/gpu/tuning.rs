//! The figures that shape batches, each with its reason.
//!
//! They were measured on an H100. Those that depend on how much a GPU does at once are scaled by its
//! multiprocessors, and those of memory by its memory. A *weight* counts samples: a web photo weighs
//! about 1.2 M, and a camera's 30 M.

use std::ops::RangeInclusive;
use std::time::Duration;

use cuda_stream::Properties;

const M: u64 = 1 << 20;
const MEASURED_MULTIPROCESSORS: u64 = 132;
/// Host costs do not shrink with the GPU, so neither do batches below those of a card this size.
const FEWEST_MULTIPROCESSORS: u64 = 22;

/// How long a watcher sleeps between looks at new work: a small share of the shortest batches, which
/// take about 300 µs.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_micros(40);
/// A caller's work may take any time, and may hold up the codec's. So older work is looked at after this
/// share of its age, up to a limit.
pub(crate) const POLLS_PER_AGE: u32 = 8;
pub(crate) const LONGEST_POLL_INTERVAL: Duration = Duration::from_millis(1);
/// A blocking call spins at this pause, and sleeps after this time, of which a late end is a small share.
pub(crate) const CALLERS_PAUSE: Duration = Duration::from_micros(3);
pub(crate) const LONGEST_SPIN: Duration = Duration::from_millis(4);
/// A call on a stream cannot leave its steps to the workers, and then looks for them this often.
pub(crate) const CALLERS_NAP: Duration = Duration::from_micros(100);
/// A thread that has a step of its own leaves the waking of any more to those that it wakes.
pub(crate) const MOST_WOKEN_AT_ONCE: usize = 3;

/// For this long after somebody has waited for a small picture, one thread in this many is kept from
/// long steps.
pub(crate) const RESERVATION: Duration = Duration::from_millis(250);
pub(crate) const RESERVED_THREAD_SHARE: usize = 4;

/// An idle codec gives back the memory that has lain unused for this long, which is more than a
/// training step takes. Each pool keeps enough for a picture or two, as pinning is slow.
pub(crate) const RELEASE_INTERVAL: Duration = Duration::from_secs(2);
pub(crate) const IDLE_POOL_BYTES: usize = 32 << 20;
/// One that has had work in that time keeps more: freeing a block can hold up its next pictures for as long
/// as the caller's kernels run.
pub(crate) const BUSY_POOL_BYTES: usize = 256 << 20;

/// Reads mostly wait for the disk, so even a codec of one thread has a few under way.
pub(crate) const READS_AT_ONCE: RangeInclusive<usize> = 4..=16;
/// A read that takes longer no longer counts among those, up to this many in all.
pub(crate) const STALLED_READ: Duration = Duration::from_millis(50);
pub(crate) const MOST_READS: usize = 512;
/// A flow reads so many files before it knows what their jobs will hold, and takes each for this long at least.
pub(crate) const MOST_FILES_AHEAD: u64 = 64;
pub(crate) const USUAL_FILE_BYTES: u64 = M;

/// After a failure to open the GPU, the CPU works for this many times as long as that took.
pub(crate) const REOPENING_PAUSE_FACTOR: u32 = 4;
/// By default, pictures in progress may have one part in this many of the process's memory. The rest
/// is for their files, for the results, and for the caller.
pub(crate) const HOST_MEMORY_SHARE: u64 = 2;
/// On top of that budget, one part in this many of it is for the files that the codec reads, and one in
/// this many for each flow's inputs and results. By default neither needs more than these bytes.
pub(crate) const FILE_SHARE: u64 = 4;
pub(crate) const FLOW_SHARE: u64 = 4;
pub(crate) const FLOW_HOST_BYTES: u64 = 1024 * M;
/// The same, for the memory that all threads have freed and that their heaps still keep.
pub(crate) const HEAP_SHARE: u64 = 2;

/// A pipeline's jobs may always hold this much device memory, which is a few dozen web photos or a tensor.
pub(crate) const LEAST_PIPELINE_BYTES: u64 = 64 * M;
/// They get less once the consumer has taken so many times their share without having to wait.
pub(crate) const PATIENT_WINDOWS: u64 = 2;

/// A lane with fewer batches than this under way starts another however small, so that a lone
/// picture never waits for company. With more, the GPU has work enough, and a batch is left to grow.
pub(crate) const EAGER_BATCHES: usize = 3;
/// A picture heavier than this keeps a thread for some 20 ms if the CPU does its entropy coding.
pub(crate) const LONG_STEP_WEIGHT: u64 = 8 * M;
/// How many batches' worth of a queue is searched for pictures of one group.
pub(crate) const LOOK_AHEAD_BATCHES: usize = 4;

/// The GPU takes about as long over a progressive file as a thread takes over this many, so the CPU
/// is done sooner while it has fewer for each thread.
pub(crate) const CPU_TURNS: u64 = 2;
/// A progressive file of more than this would hold up a batch of web photos.
pub(crate) const LONG_PROGRESSION_BYTES: usize = 512 << 10;
/// So many of a pipeline's batches are painted at once. One leaves the GPU idle between its slices.
pub(crate) const PAINTED_SIDE_BY_SIDE: usize = 2;
/// A longer chain of scans is left to the CPU. It would keep a batch's memory and its place on the
/// GPU, and a GPU with a display ends a kernel after two seconds.
pub(crate) const LONGEST_CHAIN: Duration = Duration::from_millis(250);
pub(crate) const CHAIN_NANOSECONDS: ScanCost = ScanCost { per_block: 200, per_byte: 70 };

/// What a progressive scan takes a warp.
pub(crate) struct ScanCost {
    pub per_block: u64,
    pub per_byte: u64,
}

/// With so many thread blocks each, a few batches have enough loads under way to fill the bus.
pub(crate) const FETCHING_BLOCKS: u32 = 12;

/// The room that the native encoder first gives a batch's scans. Photos at quality 90 take a third
/// of it.
pub(crate) const ENCODED_BYTES_PER_BLOCK: usize = 32;
/// A hardware handle refuses more than a few decoder states.
pub(crate) const HARDWARE_STATES: usize = 4;

/// While a caller or the GPU waits for a batch to be prepared, it is shared out in parts as
/// small as this, which take about as long as waking a thread and launching them do.
pub(crate) const LEAST_SHARED_WEIGHT: u64 = 6 * M;
/// The same, if the CPU does the entropy coding.
pub(crate) const LEAST_THREAD_WEIGHT: u64 = M / 4;

/// Planning and preparing share the threads in turns of this many jobs, which is about 100 µs of planning.
pub(crate) const JOBS_PLANNED_AT_ONCE: usize = 48;
/// A turn also ends at so many bytes of files that planning has to search from end to end.
pub(crate) const BYTES_SEARCHED_AT_ONCE: u64 = M;
/// While workers poll the GPU, they collect new jobs, and a feeder need not wake one for fewer than these.
pub(crate) const MOST_UNCOLLECTED_JOBS: usize = 2 * JOBS_PLANNED_AT_ONCE;
/// With fewer workers than this, a pipeline's feeder has more time to spare than they have.
pub(crate) const FEWEST_PLANNING_THREADS: usize = 4;

/// See [`Tuning::turns`]. More save few instructions, and leave a launch a longer tail.
pub(crate) const MOST_TURNS: u32 = 4;

/// The batches that suit one lane. A batch is made of *parts*, each prepared by one thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BatchLimits {
    /// The most pictures in a batch.
    pub images: usize,
    /// The most weight in a batch, unless it is one picture. Pictures with little detail count for less.
    pub weight: u64,
    /// A queue is not split between threads into parts of less than this.
    pub least_part_weight: u64,
    pub part_weight: u64,
    /// Pictures are done this many at a time, so parts are made up to a multiple of it.
    pub round: usize,
    /// The most batches on the GPU at once.
    pub in_flight: usize,
    /// Whether a batch waits for the parts that are being prepared, as it takes much longer than they do.
    pub gathers: bool,
    /// Whether a batch has one of a few states of nvJPEG's, and so counts until it is finished.
    pub holds_state: bool,
    /// If a batch can leave its painting, and the memory for that, to the steps that finish it: the bytes of
    /// new images from which on no more than [`PAINTED_SIDE_BY_SIDE`] of a pipeline's are painted at once.
    pub ordered_bytes: Option<u64>,
    /// The bytes of device memory that a batch takes for each unit of weight.
    pub scratch: u64,
    /// The device memory for outputs that a pipeline needs to keep the lane's queue filled.
    pub pipeline_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    multiprocessors: u64,
    /// All the device memory that the codec is to work within.
    memory: u64,
}

impl Tuning {
    /// `gpu` is `None` if none has been opened, and `memory_cap` is the caller's.
    pub fn new(gpu: Option<&Properties>, memory_cap: Option<usize>) -> Self {
        // The GPU belongs to the caller's model.
        let default_memory = gpu.map_or(1 << 30, |gpu| gpu.total_memory / 5);
        let multiprocessors = gpu.map_or(0, |gpu| gpu.multiprocessors.into());
        Self {
            multiprocessors: multiprocessors.max(FEWEST_MULTIPROCESSORS),
            memory: memory_cap.unwrap_or(default_memory) as u64,
        }
    }

    fn scaled(&self, measured: u64) -> u64 {
        measured * self.multiprocessors / MEASURED_MULTIPROCESSORS
    }

    /// The working memory of all batches together. With a pipeline's quarter, it leaves a third for
    /// rounding and for the images that the caller keeps.
    pub fn scratch_budget(&self) -> u64 {
        self.memory / 5 * 2
    }

    /// The outputs that one flow may hold, if its pictures go to a lane with these `limits`.
    pub fn flow_bytes(&self, limits: &BatchLimits) -> u64 {
        limits.pipeline_bytes.min(self.memory / 4)
    }

    /// The planes that one batch has at a time. With fewer, their launches would not fill the GPU, least of
    /// all on a caller's stream, where nothing runs beside them.
    pub fn plane_bytes(&self, is_on_a_stream: bool) -> usize {
        let most = self.scaled(if is_on_a_stream { 512 * M } else { 128 * M });
        most.min(self.scratch_budget() / 4) as usize
    }

    /// How many turns a thread block takes in a launch over so many `samples`: a power of two. They share
    /// the cost of finding its picture, but a launch still needs blocks enough to fill the GPU twice.
    pub fn turns(&self, samples: u64) -> u32 {
        let affordable = samples / self.scaled(8 * M);
        1 << affordable.clamp(1, MOST_TURNS.into()).ilog2()
    }

    /// Batches on a caller's stream run one after the other, so one must fill the GPU as a lane's do together.
    pub fn on_a_stream(&self, limits: BatchLimits) -> BatchLimits {
        let affordable = self.scratch_budget() / 2 / limits.scratch.max(1);
        let weight = affordable.min(limits.weight.saturating_mul(limits.in_flight as u64));
        BatchLimits { weight, images: 1 << 20, gathers: true, ..limits }
    }

    pub fn native_decoder(&self) -> BatchLimits {
        // A batch begins with a few long chains of work, during which most of the GPU is idle, and
        // streams share a few hardware queues. So larger batches beat more of them.
        let weight = self.scaled(192 * M);
        BatchLimits {
            // Thumbnails are bound by the host, which is better shared between threads.
            images: 512,
            weight,
            // With less, launching costs more than preparing does.
            least_part_weight: (weight / 4).max(12 * M),
            // About a millisecond of a thread's time.
            part_weight: self.scaled(48 * M).max(12 * M),
            round: 1,
            // More would finish no sooner, and would hold their memory meanwhile.
            in_flight: 8,
            gathers: false,
            holds_state: false,
            // Under load, most batches in flight wait for the bus. But resizing and recipes keep a thread
            // for long, and two at a time lose up to 40 % of their rate.
            ordered_bytes: Some(self.plane_bytes(false) as u64),
            // A weight counts the planes' bytes. The file and the blocks' starts are within the rest.
            scratch: 1,
            // The batches in flight, and as much again in the queue.
            pipeline_bytes: self.scaled(2048 * M),
        }
    }

    /// What the lanes start from that keep coefficients in device memory.
    fn with_coefficients(&self) -> BatchLimits {
        // Larger batches run no faster, and their coefficients no longer fit the cache.
        let weight = self.scaled(48 * M);
        BatchLimits {
            weight,
            least_part_weight: 12 * M,
            part_weight: weight,
            in_flight: 12,
            // Two bytes for a coefficient, and one for a sample.
            scratch: 3,
            ordered_bytes: None,
            ..self.native_decoder()
        }
    }

    pub fn native_progressive(&self) -> BatchLimits {
        BatchLimits {
            // A batch lasts as long as its longest scan, so the rate comes from all that is in flight.
            // Fewer and larger batches are no faster, and take more memory.
            images: 384,
            weight: self.scaled(768 * M),
            in_flight: 8,
            gathers: true,
            // Its planes are large, whatever its images are.
            ordered_bytes: Some(0),
            // Results are taken in order, so all the pictures behind a long scan are held meanwhile.
            pipeline_bytes: self.scaled(8192 * M),
            // The scans and their blocks' starts take half of what the planes do, and few planes exist at once.
            scratch: 1,
            ..self.with_coefficients()
        }
    }

    /// The native decoder, with entropy decoding on the CPU.
    pub fn native_from_host(&self) -> BatchLimits {
        // Preparing is nearly all the work, so it is shared out finely, to keep every core busy.
        BatchLimits { least_part_weight: 0, part_weight: 4 * M, ..self.with_coefficients() }
    }

    pub fn native_encoder(&self) -> BatchLimits {
        let decoder = self.with_coefficients();
        // The host is the limit, and each batch costs it two turns with the driver.
        BatchLimits { images: 256, least_part_weight: decoder.part_weight, ..decoder }
    }

    pub fn native_searcher(&self) -> BatchLimits {
        // A batch has a few short kernels and turns with the host, whatever its size.
        let weight = self.scaled(64 * M);
        BatchLimits {
            weight,
            least_part_weight: weight,
            part_weight: weight,
            in_flight: 5,
            // The copy of the pixels, chroma before and after, the blocks and their symbols.
            scratch: 7,
            ..self.native_encoder()
        }
    }

    /// The fixed-function decoders, which do not grow with the multiprocessors.
    pub fn hardware(&self) -> BatchLimits {
        BatchLimits {
            // They reach their full rate only with a hundred pictures or more in a call.
            images: 210,
            weight: 800 * M,
            least_part_weight: 16 * M,
            part_weight: 100 * M,
            round: 1,
            // One has the decoders, one is in nvJPEG's own work on the host, and one is painted or cleared.
            in_flight: 3,
            gathers: true,
            holds_state: true,
            ordered_bytes: None,
            // Interleaved RGB, from a file of half as many samples.
            scratch: 2,
            // The batches in flight, one being prepared, and one with the consumer.
            pipeline_bytes: 4096 * M,
        }
    }

    /// nvJPEG's three-phase decoder, which takes one picture at a time.
    pub fn phased(&self) -> BatchLimits {
        BatchLimits { images: 1, in_flight: 16, ..self.nvjpeg_encoder() }
    }

    pub fn nvjpeg_encoder(&self) -> BatchLimits {
        BatchLimits {
            images: 1,
            least_part_weight: 0,
            // More only queue behind each other in the driver, and each state takes 270 ms to make.
            in_flight: 8,
            holds_state: true,
            scratch: 2,
            ..self.with_coefficients()
        }
    }

    pub fn cpu(&self) -> BatchLimits {
        BatchLimits {
            // Thumbnails go many at a time, or the threads would often wait for each other.
            images: 32,
            weight: 2 * M,
            least_part_weight: 0,
            part_weight: 2 * M,
            scratch: 0,
            ..self.with_coefficients()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_gpu_gets_smaller_batches_and_pipelines() {
        let h100 = Tuning { multiprocessors: 132, memory: 16 << 30 };
        let t4 = Tuning { multiprocessors: 40, memory: 3 << 30 };
        assert_eq!(h100.native_decoder().weight, 192 * M);
        assert_eq!(t4.native_decoder().weight / M, 58);
        assert_eq!(h100.flow_bytes(&h100.hardware()), 4 << 30);
        assert_eq!(t4.flow_bytes(&t4.hardware()), 768 << 20);
    }
}

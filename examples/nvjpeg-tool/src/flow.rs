//! Reads, codes and writes many files at once, and reports how it went.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use crossbeam_channel::{Receiver, bounded};
use indicatif::{ProgressBar, ProgressStyle};
use nvjpeg::cuda_stream::Timeline;
use nvjpeg::{Engine, Job, Limits};

use crate::allowance::{Allowance, Share};
use crate::arguments::CodecArguments;
use crate::files::{Agenda, Pair};
use crate::terminal::{complain_about, describe, warn_about};
use crate::whole::{write_to_stdout, write_whole};
use crate::{Outcome, trace};

/// What one core gets through while a GPU starts, and the most files that are worth looking at for it.
const QUICK_BYTES: u64 = 1 << 20;
const QUICK_FILES: usize = 64;
/// Results that wait to be written may have one part in this many of the host memory, or else these bytes.
const WRITING_SHARE: usize = 4;
const WRITING_BYTES: usize = 1 << 30;

/// What became of one file.
pub struct Written {
    pub engine: Engine,
    pub truncated: bool,
    pub damaged: bool,
    pub warnings: Vec<String>,
}

/// The steps of a command that turns each file into another.
pub trait Conversion: Sync {
    type Job: Job<Output: 'static> + 'static;
    /// What the writing needs to know of the input.
    type Extra: Default + Send + 'static;

    /// The past tense of the command.
    const VERB: &str;

    fn read(&self, path: &Path) -> std::io::Result<(Self::Job, Self::Extra)>;
    /// The memory that a result holds.
    fn bytes(result: &<Self::Job as Job>::Output) -> usize;
    fn write(
        &self,
        result: <Self::Job as Job>::Output,
        extra: Self::Extra,
        to: &mut dyn Write,
    ) -> anyhow::Result<Written>;
}

/// A file on its way to a writer.
type Finished<C> = (
    (Pair, <C as Conversion>::Extra),
    nvjpeg::Result<<<C as Conversion>::Job as Job>::Output>,
    Share,
);

#[derive(Default)]
struct Tally {
    engines: BTreeMap<Engine, usize>,
    truncated: usize,
    damaged: usize,
    failures: usize,
}

fn is_quicker_on_the_cpu(pairs: &[Pair], threads: usize) -> bool {
    let bytes = || {
        pairs
            .iter()
            .map(|pair| pair.input.metadata().map_or(0, |metadata| metadata.len()))
            .sum::<u64>()
    };
    pairs.len() <= QUICK_FILES && bytes() <= QUICK_BYTES * pairs.len().min(threads) as u64
}

pub fn run<C: Conversion>(
    conversion: &C,
    agenda: Agenda,
    arguments: &CodecArguments,
    limits: Limits,
) -> Outcome {
    let (start, threads, count) = (Instant::now(), arguments.threads(), agenda.pairs.len());
    let timeline = arguments.trace.as_ref().map(|_| Timeline::new());
    let span = |stage: &str| timeline.as_ref().map(|timeline| timeline.host_span(stage));
    let mut builder = arguments.builder(timeline.as_ref()).limits(limits);
    if arguments.leaves_the_choice() && is_quicker_on_the_cpu(&agenda.pairs, threads) {
        builder = builder.engine(Engine::Cpu);
    }

    let bar = ProgressBar::new(count as u64)
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")?);
    let (pairs, tally) = (
        Mutex::new(agenda.pairs.into_iter()),
        Mutex::new(Tally { failures: agenda.failures, ..Tally::default() }),
    );
    let next_pair = || pairs.lock().ok()?.next();
    let record = |input: &Path, outcome: anyhow::Result<Written>| {
        let mut tally = tally.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        match outcome {
            Ok(Written { engine, truncated, damaged, warnings }) => {
                *tally.engines.entry(engine).or_default() += 1;
                tally.truncated += usize::from(truncated);
                tally.damaged += usize::from(damaged);
                let flaws = [
                    truncated.then_some("the file is cut off"),
                    damaged.then_some("the file is damaged"),
                ];
                for warning in
                    flaws.into_iter().flatten().chain(warnings.iter().map(String::as_str))
                {
                    bar.suspend(|| warn_about(input, warning));
                }
            }
            Err(error) => {
                tally.failures += 1;
                bar.suspend(|| complain_about(input, &describe(&error)));
            }
        }
        bar.inc(1);
    };

    let writing = Allowance::new(
        arguments.host_memory().map_or(WRITING_BYTES, |bytes| bytes / WRITING_SHARE),
    );
    thread::scope(|scope| {
        let ((jobs, queued), (results, finished)) = (bounded(threads), bounded(threads));
        for number in 0..threads.min(count) {
            let jobs = jobs.clone();
            let reader = move || {
                while let Some(pair) = next_pair() {
                    let reading = span("read");
                    let (job, extra) = conversion.read(&pair.input).map_or_else(
                        |error| (Err(error), Default::default()),
                        |(job, extra)| (Ok(job), extra),
                    );
                    drop(reading);
                    if jobs.send(((pair, extra), job)).is_err() {
                        break;
                    }
                }
            };
            thread::Builder::new().name(format!("reader {number}")).spawn_scoped(scope, reader)?;
            let finished: Receiver<Finished<C>> = finished.clone();
            let writer = move || {
                for ((pair, extra), result, _share) in finished {
                    let _writing = span("write");
                    record(
                        &pair.input,
                        result.map_err(Into::into).and_then(|result| {
                            let fill = |to: &mut dyn Write| conversion.write(result, extra, to);
                            match &pair.output {
                                Some(path) => write_whole(path, agenda.overwrite, fill),
                                None => write_to_stdout(fill),
                            }
                        }),
                    );
                }
            };
            thread::Builder::new().name(format!("writer {number}")).spawn_scoped(scope, writer)?;
        }
        drop((jobs, finished));
        let codec = builder.build()?;
        codec
            .pipeline(queued)?
            .try_for_each(|(tag, result)| {
                let share = writing.take(result.as_ref().map_or(0, C::bytes));
                results.send((tag, result, share)).map_err(drop)
            })
            .map_err(|_| anyhow::anyhow!("the writers have stopped"))?;
        // The process is about to end, which frees the GPU faster than freeing each pool would.
        std::mem::forget(codec);
        anyhow::Ok(())
    })?;
    bar.finish_and_clear();
    trace::write(arguments.trace.as_deref(), timeline.as_ref())?;

    let Tally { engines, truncated, damaged, failures } = tally.into_inner()?;
    let (done, seconds) = (engines.values().sum::<usize>(), start.elapsed().as_secs_f64());
    let mut line = format!(
        "{} {done} file{} in {seconds:.2} s ({:.0} a second)",
        C::VERB,
        if done == 1 { "" } else { "s" },
        done as f64 / seconds
    );
    if done > 0 {
        line += &format!("; engines: {}", list(&engines));
    }
    for (number, what) in [
        (truncated, "cut off"),
        (damaged, "damaged"),
        (agenda.skipped, "skipped"),
        (failures, "failed"),
    ] {
        if number > 0 {
            line += &format!("; {number} {what}");
        }
    }
    if !agenda.takes_stdout {
        writeln!(std::io::stdout(), "{line}")?;
    }
    Ok(failures == 0)
}

pub fn list(engines: &BTreeMap<Engine, usize>) -> String {
    Vec::from_iter(engines.iter().map(|(engine, count)| format!("{engine} {count}"))).join(", ")
}

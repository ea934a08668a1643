use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use crate::child::{self, Outcome};

/// Where the build script has put `libcuda.so.1`.
pub(crate) const FOLDER: &str = env!("OUT_DIR");
/// Set in every process that has the stand-in on its loader's path.
pub(crate) const ACTIVE: &str = "CUDA_STAND_IN";

/// The settings for a child process that has the stand-in as its driver.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StandIn {
    variables: Vec<(OsString, OsString)>,
    kernels: Vec<PathBuf>,
}

impl StandIn {
    /// No kernels, and no extra variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a variable for the child. The `cuda-stand-in` crate lists those that it reads.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Picks the order in which work runs.
    pub fn seed(self, seed: u64) -> Self {
        self.env("CUDA_STAND_IN_SEED", seed.to_string())
    }

    /// Adds a library with host versions of kernels.
    pub fn kernels(mut self, library: impl Into<PathBuf>) -> Self {
        self.kernels.push(library.into());
        self
    }

    /// A command that runs `program` against the stand-in.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.configure(Command::new(program))
    }

    fn configure(&self, mut command: Command) -> Command {
        const LOADER_PATH: &str = "LD_LIBRARY_PATH";
        let kernels = env::join_paths(&self.kernels).expect("no path holds a colon");
        command.env(ACTIVE, "1").env("CUDA_STAND_IN_KERNELS", kernels);
        command.envs(self.variables.iter().cloned());
        let given = self.variables.iter().rfind(|(name, _)| name == LOADER_PATH);
        let others = given.map(|(_, path)| path.clone()).or_else(|| env::var_os(LOADER_PATH));
        let folders = [FOLDER.into()].into_iter().chain(others.iter().flat_map(env::split_paths));
        command.env(LOADER_PATH, env::join_paths(folders).expect("no path holds a colon"));
        command
    }

    /// Runs this binary's ignored tests that `arguments` select: filters, `--skip` and the like.
    /// Panics if one fails, or if none ran.
    #[track_caller]
    pub fn run_ignored(&self, arguments: &[&str]) {
        self.try_ignored(arguments).assert_passed();
    }

    /// As [`run_ignored`](Self::run_ignored), but leaves the judgement to the caller.
    pub fn try_ignored(&self, arguments: &[&str]) -> Outcome {
        let mut command = self.configure(child::this_binary());
        // Captured output would be lost when the stand-in aborts.
        command.args(["--ignored", "--nocapture"]).args(arguments);
        Outcome::of(command)
    }

    /// Runs the calling test's `body` alone in a child process, and panics if it fails. The code
    /// around this call runs in both processes. It must be called on the test's own thread.
    #[track_caller]
    pub fn isolate(&self, body: impl FnOnce()) {
        if let Some(outcome) = self.try_isolate(body) {
            outcome.assert_passed();
        }
    }

    /// As [`isolate`](Self::isolate), but leaves the judgement to the caller. `None` in the child.
    pub fn try_isolate(&self, body: impl FnOnce()) -> Option<Outcome> {
        child::isolate(self.configure(child::this_binary()), body)
    }
}

//! The pixel stage's modules. Each is loaded when it is first needed.

use std::sync::Arc;

use cuda_stream::Kernel;

use crate::Result;
use crate::gpu::{Code, Gpu, Lazy, code};
use crate::pixels::Surface;
use crate::pixels::plan::{self, Pass};
use crate::request::Space;

/// The first with instructions for dot products. `plain.cu` and `altered.cu` name the same.
const PLAIN_COMPUTE_CAPABILITY: (u32, u32) = (6, 1);

/// The kernels that paint and resize one kind of source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Module {
    Plain,
    /// A plain source that is reduced or recoloured.
    Altered,
    Bytes,
    Deep,
}

/// The code of each [`Module`], and the end of its kernels' names.
static CODES: [(Code, &str); 4] = [
    (code!("plain"), "_plain"),
    (code!("altered"), "_altered"),
    (code!("pixels"), ""),
    (code!("deep"), "_deep"),
];

impl Module {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Altered, Self::Bytes, Self::Deep];
}

pub(super) struct Readers {
    pub paint: Kernel,
    /// Only [`Module::Plain`] has it.
    pub paint_rows: Option<Kernel>,
    pub weigh: Kernel,
    pub resize_across: Kernel,
    pub resize_down: Kernel,
}

pub(super) struct Steppers {
    pub survey: Kernel,
    pub run_step: Kernel,
}

pub(super) struct Kernels {
    readers: [Lazy<Readers>; 4],
    steppers: Lazy<Steppers>,
    fetch: Lazy<Kernel>,
    runs_plain: Lazy<bool>,
    gpu: Arc<Gpu>,
}

impl Kernels {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            readers: Default::default(),
            steppers: Lazy::default(),
            fetch: Lazy::default(),
            runs_plain: Lazy::default(),
            gpu,
        }
    }

    pub fn readers(&self, module: Module) -> Result<&Readers> {
        self.readers[module as usize].get(|| {
            let (code, suffix) = CODES[module as usize];
            let loaded = code.load(self.gpu.device()?)?;
            let kernel = |name| loaded.kernel(&format!("{name}{suffix}"));
            Ok(Readers {
                paint: kernel("paint")?,
                paint_rows: (module == Module::Plain).then(|| kernel("paint_rows")).transpose()?,
                weigh: kernel("weigh")?,
                resize_across: kernel("resize_across")?,
                resize_down: kernel("resize_down")?,
            })
        })
    }

    pub fn steppers(&self) -> Result<&Steppers> {
        self.steppers.get(|| {
            let module = code!("steps").load(self.gpu.device()?)?;
            Ok(Steppers { survey: module.kernel("survey")?, run_step: module.kernel("run_step")? })
        })
    }

    pub fn fetch(&self) -> Result<&Kernel> {
        self.fetch.get(|| Ok(code!("fetch").load(self.gpu.device()?)?.kernel("fetch_data")?))
    }

    fn runs_plain(&self) -> Result<bool> {
        let ask = || Ok(self.gpu.properties()?.compute_capability >= PLAIN_COMPUTE_CAPABILITY);
        self.runs_plain.get(ask).copied()
    }

    pub fn load_all(&self) -> Result<()> {
        let too_new = if self.runs_plain()? { 0 } else { Module::Bytes as usize };
        Module::ALL[too_new..].iter().try_for_each(|&module| self.readers(module).map(drop))?;
        self.fetch()?;
        self.steppers().map(drop)
    }

    /// The module that reads for `pass`. The `decoded` picture is wanted in `space`.
    pub fn module_for(&self, pass: &Pass<'_>, decoded: &Surface, space: Space) -> Result<Module> {
        let is_altered = pass
            .kernel
            .reading()
            .is_some_and(|reading| reading.reduce > 1 || reading.table.is_some());
        let is_plain = pass.from.is_none()
            && space == Space::Rgb
            && decoded.is_plain()
            && self.runs_plain()?;
        Ok(match pass.from.map_or(decoded.sample_bytes, |image| image.sample_bytes()) {
            _ if is_plain && is_altered => Module::Altered,
            _ if is_plain => Module::Plain,
            1 => Module::Bytes,
            _ => Module::Deep,
        })
    }

    /// Loads what `pass` takes.
    pub fn load_for(&self, pass: &Pass<'_>, decoded: &Surface, space: Space) -> Result<()> {
        self.fetch()?;
        match pass.kernel {
            plan::Kernel::Step(_) => self.steppers().map(drop),
            _ => self.readers(self.module_for(pass, decoded, space)?).map(drop),
        }
    }
}

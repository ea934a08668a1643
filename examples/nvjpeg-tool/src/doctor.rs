//! `doctor`: what this machine has, and what it lacks. Each engine is tried on a small picture.

use std::io::Write;

use nvjpeg::cuda_stream::Device;
use nvjpeg::{Codec, EncodeOptions, Engine};

use crate::{Outcome, samples};

fn line(label: &str, text: impl std::fmt::Display) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{label:12}{}", text.to_string().replace('\n', "\n            "))
}

fn report(label: &str, outcome: nvjpeg::Result<String>) -> std::io::Result<()> {
    line(label, outcome.unwrap_or_else(|error| format!("missing: {error}")))
}

pub fn run() -> Outcome {
    line("nvjpeg-tool", env!("CARGO_PKG_VERSION"))?;
    report(
        "driver",
        Device::driver_version()
            .map(|(major, minor)| format!("for CUDA {major}.{minor}"))
            .map_err(Into::into),
    )?;
    let on_cpu = Codec::builder().engine(Engine::Cpu).threads(1).build()?;
    let nvjpeg = on_cpu.nvjpeg().map(|info| {
        format!(
            "{}.{}.{} ({})",
            info.version.0,
            info.version.1,
            info.version.2,
            info.path.display()
        )
    });
    let has_nvjpeg = nvjpeg.is_ok();
    report("nvJPEG", nvjpeg)?;

    let picture = samples::draw(256, 256, 0)?;
    let jpeg = on_cpu.encode(&picture, &EncodeOptions::new())?.into_vec();
    let gpus = Device::count().unwrap_or(0);
    for ordinal in 0..gpus {
        let codec = |engine| Codec::builder().device(ordinal).engine(engine).threads(1).build();
        // It keeps the GPU open between the engines' codecs.
        let device = Device::new(ordinal);
        let describe = |device: &Device| {
            let properties = device.properties()?;
            let (major, minor) = properties.compute_capability;
            Ok(format!(
                "{}, compute capability {major}.{minor}, {} MiB",
                properties.name,
                properties.total_memory >> 20
            ))
        };
        report(
            &format!("GPU {ordinal}"),
            device.as_ref().map_err(|error| error.clone().into()).and_then(describe),
        )?;
        for engine in [Engine::Native, Engine::Hardware, Engine::Gpu, Engine::Hybrid] {
            let attempt = || {
                let codec = codec(engine)?;
                codec.decode(&jpeg)?;
                Ok(match engine {
                    Engine::Hardware => {
                        format!("decodes, with {} decoders", codec.nvjpeg()?.hardware_decoders)
                    }
                    Engine::Hybrid => "decodes".into(),
                    _ => codec
                        .encode(&picture, &EncodeOptions::new())
                        .map(|_| "decodes and encodes".into())?,
                })
            };
            report(
                &format!("  {engine}"),
                if has_nvjpeg || engine == Engine::Native {
                    attempt()
                } else {
                    Ok("missing: it needs nvJPEG".into())
                },
            )?;
        }
    }
    on_cpu.decode(&jpeg)?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    line(
        "cpu",
        format_args!(
            "decodes and encodes, on {cores} cores{}",
            if gpus == 0 { "; without a GPU it does everything" } else { "" }
        ),
    )?;
    Ok(true)
}

//! A training loader: `training_loader [FOLDER | SHARD.tar...]`.
//!
//! A sample's class is the folder that it is in, on disk or inside a shard. Without arguments, it makes
//! a small shard of its own.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use half::f16;
use nvjpeg::{
    Codec, Decode, Erasing, Filter, Job, PipelineOptions, Policy, RandomCrop, Recipe, Tensor,
    TensorOptions, ToTensor,
};
use nvjpeg_examples::{Outcome, sample_jpeg};

const BATCH: usize = 8;
const EPOCHS: u64 = 2;

struct Sample {
    file: PathBuf,
    /// Its bytes in the file, if that is a shard.
    member: Option<Range<u64>>,
    label: usize,
}

#[derive(Default)]
struct Dataset {
    samples: Vec<Sample>,
    classes: BTreeMap<PathBuf, usize>,
}

impl Dataset {
    /// Adds the picture called `name`, if it is a JPEG.
    fn add(&mut self, name: &Path, file: &Path, member: Option<Range<u64>>) {
        let extension = name.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "jpg" || extension == "jpeg" {
            let class = name.parent().and_then(Path::file_name).unwrap_or_default();
            let next = self.classes.len();
            let label = *self.classes.entry(class.into()).or_insert(next);
            self.samples.push(Sample { file: file.into(), member, label });
        }
    }

    fn index(&mut self, path: &Path) -> io::Result<()> {
        if path.is_dir() {
            let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
            let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
            paths.sort();
            return paths.iter().try_for_each(|path| self.index(path));
        }
        if path.extension().is_none_or(|extension| extension != "tar") {
            self.add(path, path, None);
            return Ok(());
        }
        // Only the headers are read here. The codec reads each member when its turn comes.
        for entry in tar::Archive::new(File::open(path)?).entries_with_seek()? {
            let entry = entry?;
            let start = entry.raw_file_position();
            self.add(&entry.path()?, path, Some(start..start + entry.size()));
        }
        Ok(())
    }
}

/// The labels and the seeded pictures of each batch. The same epoch gives the same ones.
fn batches(
    dataset: Arc<Dataset>,
    epoch: u64,
) -> impl Iterator<Item = (Vec<usize>, Vec<Decode<'static>>)> {
    let mut random = fastrand::Rng::with_seed(epoch);
    let mut order = Vec::from_iter(0..dataset.samples.len());
    random.shuffle(&mut order);
    (0..order.len().div_ceil(BATCH)).map(move |batch| {
        let sample = |&index: &usize| {
            let Sample { file, member, label } = &dataset.samples[index];
            let picture = match member {
                Some(range) => Decode::from_file_range(file, range.clone()),
                None => Decode::from_file(file),
            };
            (*label, picture.seed(random.u64(..)))
        };
        order[batch * BATCH..].iter().take(BATCH).map(sample).collect()
    })
}

fn train<M: 'static, J: Job<Output = Tensor<M>> + 'static>(
    codec: &Codec,
    dataset: Dataset,
    to_tensor: fn(Vec<Decode<'static>>, &TensorOptions) -> J,
) -> Outcome {
    let recipe = Recipe::new()
        .random_resized_crop(RandomCrop::new(), 224, 224, Filter::Bilinear)
        .sometimes(0.5, Recipe::new().mirror())
        .policy(Policy::trivial_augment_wide().filter(Filter::Bilinear));
    let options = TensorOptions::new(224, 224)
        .recipe(recipe)
        .normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        .erase(Erasing::new(0.1), [0.0; 3], [0.0; 3]);
    let dataset = Arc::new(dataset);
    let epochs = (0..EPOCHS).flat_map(move |epoch| batches(dataset.clone(), epoch));
    let jobs = epochs.map(move |(labels, pictures)| (labels, to_tensor(pictures, &options)));
    for (labels, tensor) in codec.pipeline_with(jobs, &PipelineOptions::new().max_jobs(4))? {
        let tensor = tensor?;
        // A bad file leaves zeros. A model would give its label no weight.
        for error in tensor.members().iter().filter_map(|member| member.as_ref().err()) {
            eprintln!("left as zeros: {}", error.to_string().escape_debug());
        }
        println!("{:?} for the labels {labels:?}", tensor.shape());
    }
    Ok(())
}

fn write_shard(path: &Path) -> Outcome {
    let mut shard = tar::Builder::new(File::create(path)?);
    for number in 0..20 {
        let jpeg = sample_jpeg(300 + 9 * number, 375, number)?;
        let mut header = tar::Header::new_gnu();
        header.set_size(jpeg.len() as u64);
        shard.append_data(&mut header, format!("class {}/{number}.jpg", number % 3), &jpeg[..])?;
    }
    Ok(shard.finish()?)
}

fn main() -> std::process::ExitCode {
    nvjpeg_examples::run(example)
}

fn example() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let mut paths = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    if paths.is_empty() {
        paths.push(scratch.path().join("shard.tar"));
        write_shard(&paths[0])?;
    }
    let mut dataset = Dataset::default();
    paths.iter().try_for_each(|path| dataset.index(path))?;
    println!("{} pictures in {} classes", dataset.samples.len(), dataset.classes.len());

    let codec = Codec::new()?;
    if codec.device().is_ok() {
        train(&codec, dataset, ToTensor::on_device::<f16>)
    } else {
        train(&codec, dataset, ToTensor::on_host::<f16>)
    }
}

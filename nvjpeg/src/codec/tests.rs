//! The codec's own threads, in random interleavings.

use std::sync::Arc;

use crate::testing::{check, noise_jpeg};
use crate::{Codec, Decode, EncodeOptions, Engine, PipelineOptions, TensorOptions, ToTensor};

#[test]
fn a_pipeline_and_a_tensor_get_through_a_real_codec() {
    let jpeg = Arc::<[u8]>::from(noise_jpeg(8, 8, &EncodeOptions::new(), 0));
    // With few threads the feeder plans, and with more the workers do.
    for threads in [1, 4] {
        let jpeg = jpeg.clone();
        check(100, move || {
            let codec = Codec::builder()
                .engine(Engine::Cpu)
                .threads(threads)
                .host_memory(1 << 30)
                .build()
                .unwrap();
            let job = Decode::new(jpeg.clone());
            let endless = (0..).map(move |number| (number, job.clone()));
            let pipeline =
                codec.pipeline_with(endless, &PipelineOptions::new().max_jobs(2)).unwrap();
            let pictures = [Decode::new(&jpeg[..]), Decode::from_file("missing.jpg")];
            let tensor =
                codec.run(ToTensor::on_host::<u8>(pictures, &TensorOptions::new(4, 4))).unwrap();
            assert_eq!(Vec::from_iter(tensor.members().iter().map(Result::is_ok)), [true, false]);
            let numbers = pipeline.take(4).map(|(number, image)| image.map(|_| number).unwrap());
            assert_eq!(Vec::from_iter(numbers), [0, 1, 2, 3]);
        });
    }
}

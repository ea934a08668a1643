//! Runs a cudarc kernel on a decoded image, and encodes what it wrote, without a copy either way.
//! Then does the same with the codec on cudarc's stream.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use nvjpeg::cuda_stream::{DeviceBuffer, Stream};
use nvjpeg::{Codec, Decode, DeviceImage, Encode, EncodeOptions, HostImage, Layout, PixelFormat};

const PIXELS: usize = 64 * 48;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let codec = Codec::builder().require_gpu(true).build()?;
    let red = HostImage::from_vec([200, 0, 0].repeat(PIXELS), Layout::new(64, 48, PixelFormat::Rgb)?)?;
    let jpeg = codec.encode(red, &EncodeOptions::new())?.into_vec();

    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let to_gray = context.load_module(include_str!("../../../examples/jpeg/kernels/pixels.ptx").into())?.load_function("to_gray")?;
    let color = codec.run(Decode::new(&jpeg).on_device())?.into_image().into_buffer().into_cudarc(&stream)?;
    let mut gray = stream.alloc_zeros::<u8>(PIXELS)?;
    let mut launch = stream.launch_builder(&to_gray);
    // SAFETY: the arguments match the kernel's, and both slices have that many pixels.
    unsafe { launch.arg(&color).arg(&mut gray).arg(&PIXELS).launch(LaunchConfig::for_num_elems(PIXELS as u32)) }?;

    let gray = DeviceImage::from_buffer(DeviceBuffer::from_cudarc(codec.device()?, gray)?, Layout::new(64, 48, PixelFormat::Gray)?)?;
    let result = codec.decode(codec.encode(&gray, &EncodeOptions::new())?.into_vec())?;
    assert!(result.as_bytes().iter().all(|sample| sample.abs_diff(60) <= 1), "0.299 of 200 is 60");
    println!("a cudarc kernel ran on a decoded image");

    let adopted = Stream::from_cudarc(codec.device()?, &stream)?;
    let (mut images, outcomes) = codec.decode_on(&adopted, [Decode::new(&jpeg).on_device()])?;
    let color = images.remove(0)?.into_image().into_buffer().into_cudarc(&stream)?;
    let mut gray = stream.alloc_zeros::<u8>(PIXELS)?;
    let mut launch = stream.launch_builder(&to_gray);
    // SAFETY: as above.
    unsafe { launch.arg(&color).arg(&mut gray).arg(&PIXELS).launch(LaunchConfig::for_num_elems(PIXELS as u32)) }?;
    let gray = DeviceImage::from_buffer(DeviceBuffer::from_cudarc(codec.device()?, gray)?, Layout::new(64, 48, PixelFormat::Gray)?)?;
    let mut files = codec.encode_on(&adopted, [Encode::new(&gray, &EncodeOptions::new())])?.wait()?;
    outcomes.wait()?.remove(0)?;
    assert_eq!(codec.decode(files.remove(0)?.into_vec())?.as_bytes(), result.as_bytes());
    println!("the codec ran on a cudarc stream");
    Ok(())
}

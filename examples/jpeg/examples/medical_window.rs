//! A lossless 16-bit CT slice, windowed to 8 bits by a kernel of your own. For DICOM's linear
//! window alone, `Decode::window` needs none.

use nvjpeg::cuda_stream::LaunchConfig;
use nvjpeg::{Codec, Decode, EncodeOptions, HostImage, Layout, PixelFormat};
use nvjpeg_examples::{Outcome, check};

const SIDE: usize = 512;
/// Soft tissue, in Hounsfield units.
const WINDOW: (i32, i32) = (-160, 240);

fn main() -> std::process::ExitCode {
    nvjpeg_examples::run(example)
}

fn example() -> Outcome {
    let codec = Codec::builder().device(0).build()?;
    let (device, stream) = (codec.device()?, codec.device()?.stream()?);
    let window = device.load_ptx(include_str!("../kernels/pixels.ptx"))?.kernel("window")?;

    // A phantom that goes from bone in the middle to air at the rim. DICOM stores its bits unsigned.
    let units = Vec::from_iter((0..SIDE * SIDE).map(|i| {
        (1000.0 - 8.0 * ((i % SIDE) as f32 - 256.0).hypot((i / SIDE) as f32 - 256.0)).max(-1000.0)
            as i16
    }));
    let layout = Layout::new_u16(SIDE as u32, SIDE as u32, PixelFormat::Gray, 16)?;
    let phantom = HostImage::from_vec_u16(units.iter().map(|&unit| unit as u16).collect(), layout)?;
    let jpeg = codec.encode(phantom, &EncodeOptions::new().lossless(true))?;

    let slice = codec.run(Decode::new(&jpeg).format(PixelFormat::Gray).on_device())?;
    let signed = slice.buffer().as_slice().cast::<i16>()?;
    let (pixels, (low, high)) = (signed.len(), WINDOW);
    let mut gray = stream.zeros::<u8>(pixels)?;
    // SAFETY: the arguments match the kernel's, and both buffers have that many pixels.
    unsafe {
        stream.launch(
            &window,
            &LaunchConfig::for_elements(pixels),
            (signed, &mut gray, pixels, low, high),
        )
    }?;

    let expected = units
        .iter()
        .map(|&unit| ((i32::from(unit).clamp(low, high) - low) * 255 / (high - low)) as u8);
    check(&stream.download_vec(&gray)?, &Vec::from_iter(expected))?;
    println!(
        "{pixels} samples of {} bits, windowed from {low} to {high}, as on the CPU.",
        slice.layout().precision()
    );
    Ok(())
}

//! Decode, a kernel of your own, and encode, all on one stream. The host waits once, at the end.

use nvjpeg::cuda_stream::LaunchConfig;
use nvjpeg::{Codec, Decode, DeviceImage, Encode, EncodeOptions, Layout, PixelFormat};
use nvjpeg_examples::{Outcome, check_close, on_cpu, sample_jpeg};

fn main() -> std::process::ExitCode {
    nvjpeg_examples::run(example)
}

fn example() -> Outcome {
    let codec = Codec::builder().require_gpu(true).build()?;
    let device = codec.device()?;
    let to_gray = device.load_ptx(include_str!("../kernels/pixels.ptx"))?.kernel("to_gray")?;
    let stream = device.stream()?;
    let jpeg = sample_jpeg(640, 480, 1)?;

    let (mut images, outcomes) = codec.decode_on(&stream, [Decode::new(&jpeg).on_device()])?;
    let color = images.remove(0)?;

    let layout = Layout::new(color.width(), color.height(), PixelFormat::Gray)?;
    let pixels = layout.byte_len();
    let mut gray = DeviceImage::zeros(&stream, layout)?;
    let arguments = (color.buffer(), gray.buffer_mut(), pixels);
    // SAFETY: the arguments match the kernel's, and both images have that many pixels, unpadded.
    unsafe { stream.launch(&to_gray, &LaunchConfig::for_elements(pixels), arguments) }?;

    let files =
        codec.encode_on(&stream, [Encode::new(&gray, &EncodeOptions::new().quality(100))])?;
    let result = files.wait()?.remove(0)?;
    // The stream is past the decode by now. This tells whether the GPU found damage in the file.
    outcomes.wait()?.remove(0)?;

    let luma = |rgb: &[u8]| {
        (0.299 * f32::from(rgb[0]) + 0.587 * f32::from(rgb[1]) + 0.114 * f32::from(rgb[2])).round()
            as u8
    };
    let expected = Vec::from_iter(on_cpu()?.decode(&jpeg)?.as_bytes().chunks(3).map(luma));
    let ours = on_cpu()?.run(Decode::new(&result).format(PixelFormat::Gray))?;
    check_close(ours.as_bytes(), &expected, 0.3)?;
    println!(
        "{} bytes in colour became {} bytes in gray, as on the CPU.",
        jpeg.len(),
        result.as_bytes().len()
    );
    Ok(())
}

use cuda_stream::{Attribute, ErrorKind, LaunchConfig, Value};
use cuda_stream_tests::{Gpu, PTX, TestResult, error_kind};

#[test]
#[ignore = "needs a GPU"]
fn sizes_and_arguments_of_every_kind_reach_the_kernel() -> TestResult {
    let gpu = Gpu::open()?;
    let mut seen = gpu.first.zeros::<u32>(11)?;
    let config = LaunchConfig::new((2, 3, 4), (5, 6)).shared_memory(1024);
    // The kernel and its module are dropped with the launch in flight.
    let echo = gpu.device.load_ptx(PTX)?.kernel("echo")?;
    gpu.delay(&gpu.first, 2000)?;
    // SAFETY: the arguments match, and the kernel writes 11 elements.
    unsafe { gpu.first.launch(&echo, &config, (&mut seen, 7u8, Value([8u32, 9]), 10f64, 11i16)) }?;
    drop(echo);
    assert_eq!(gpu.second.download_vec(&seen)?, [2, 3, 4, 5, 6, 1, 7, 8, 9, 10, 11]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn kernel_arguments_order_the_streams() -> TestResult {
    let gpu = Gpu::open()?;
    let (mut a, mut b) = (gpu.first.zeros(1000)?, gpu.first.zeros(1000)?);
    for _ in 0..10 {
        gpu.delay(&gpu.first, 200)?;
        gpu.add(&gpu.first, &a, &mut b, 1)?;
        gpu.add(&gpu.second, &b, &mut a, 10)?;
    }
    assert_eq!(gpu.first.download_vec(&a)?, [110; 1000]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn text_that_would_mislead_the_driver_never_reaches_it() -> TestResult {
    let device = Gpu::open()?.device;
    assert_eq!(error_kind(device.load_ptx("\x7fELF .version")), Some(ErrorKind::Compile));
    assert_eq!(error_kind(device.load_ptx("")), Some(ErrorKind::Compile));
    assert_eq!(error_kind(device.load_ptx(".version\0")), Some(ErrorKind::InvalidArgument));
    assert_eq!(error_kind(device.load_ptx(PTX)?.kernel("add\0")), Some(ErrorKind::InvalidArgument));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn variables_are_ordered_against_their_modules_launches() -> TestResult {
    let gpu = Gpu::open()?;
    let module = gpu.device.load_ptx(PTX)?;
    let multiply = module.kernel("multiply")?;
    let (mut factors, mut products) =
        (module.global::<u32>("factors")?, module.global::<u32>("products")?);
    let refused = [
        error_kind(module.global::<u32>("factors")),
        error_kind(module.global::<[u32; 3]>("products")),
    ];
    assert_eq!(refused, [Some(ErrorKind::InvalidArgument); 2]);
    for round in 1..5 {
        gpu.delay(&gpu.first, 500)?;
        gpu.first.fill(&mut factors, round)?;
        gpu.delay(&gpu.second, 1000)?;
        // SAFETY: the argument matches, and both variables have an element for each thread.
        unsafe { gpu.second.launch(&multiply, &LaunchConfig::new(1, 4), (10u32,)) }?;
        assert_eq!(gpu.first.download_vec(&products)?, [10 * round; 4]);
    }

    // Also in a graph, whether or not it owns them.
    let mut graph = gpu.device.capture(factors, |capture, mut factors| {
        assert_eq!(error_kind(capture.fill(&mut products, 1)), Some(ErrorKind::InvalidArgument));
        capture.branch()?.fill(&mut factors, 7)?;
        // SAFETY: as above.
        unsafe { capture.launch(&multiply, &LaunchConfig::new(1, 4), (3u32,)) }
    })?;
    gpu.delay(&gpu.second, 1000)?;
    gpu.second.replay(&mut graph)?;
    assert_eq!(gpu.first.download_vec(&products)?, [21; 4]);

    drop(products);
    let again = module.global::<u8>("products")?;
    drop((module, multiply, graph));
    assert_eq!(gpu.first.download_vec(&again)?[..4], [21, 0, 0, 0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_cooperative_launch_takes_as_many_blocks_as_occupancy_gives() -> TestResult {
    let gpu = Gpu::open()?;
    assert_eq!(gpu.device.attribute(Attribute::WARP_SIZE)?, 32);
    let multiprocessors = gpu.device.attribute(Attribute::from_raw(16))? as u32;
    assert_eq!(multiprocessors, gpu.device.properties()?.multiprocessors);

    let threads = gpu.add.best_block_size(0)?;
    let blocks = gpu.add.blocks_per_multiprocessor(threads, 0)? * multiprocessors;
    let held = |shared_memory| gpu.add.blocks_per_multiprocessor(32, shared_memory);
    assert!(held(40 << 10)? < held(0)?);
    let count = (blocks * threads) as usize;
    let (from, mut to) = (gpu.first.zeros::<u32>(count)?, gpu.first.zeros::<u32>(count)?);
    let config = LaunchConfig::new(blocks, threads).cooperative();
    // SAFETY: the arguments match, and both buffers hold `count` elements.
    unsafe { gpu.first.launch(&gpu.add, &config, (&from, &mut to, count, 3u32)) }?;
    assert_eq!(gpu.second.download_vec(&to)?, vec![3; count]);
    Ok(())
}

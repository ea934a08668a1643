use cuda_stream::{ErrorKind, Rows};
use cuda_stream_tests::{DropFlag, Gpu, TestResult, eventually};

#[test]
#[ignore = "needs a GPU"]
fn a_vector_goes_both_ways_and_comes_back_in_place() -> TestResult {
    let gpu = Gpu::open()?;
    let numbers = Vec::from_iter(0..100_000u32);
    let address = numbers.as_ptr();
    let (on_device, sent) = gpu.first.upload(gpu.device.register(numbers)?)?;
    let pinned = gpu.second.download_into(on_device.slice(7..9)?, sent.wait()?)?.wait()?;
    assert_eq!((&*pinned, pinned.as_ptr()), (&[7, 8][..], address));
    let pinned =
        gpu.first.download_rows(on_device.slice(5..)?, pinned, &Rows::new(1, 1))?.wait()?;
    let numbers: Vec<u32> = pinned.unregister()?;
    assert_eq!(
        (numbers.as_ptr(), numbers.len(), &numbers[..3]),
        (address, 100_000, &[5, 8, 2][..])
    );
    assert_eq!(gpu.device.pinned_pool().usage().peak_in_use, 0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn empty_and_small_owners_and_those_that_hold_their_elements_work() -> TestResult {
    let gpu = Gpu::open()?;
    let (empty, sent) = gpu.first.upload(gpu.device.register(Vec::<u8>::new())?)?;
    assert!(empty.is_empty() && sent.wait()?.unregister::<Vec<u8>>()?.is_empty());

    // They share a page.
    let (from, to) = (gpu.device.register([1u8, 2, 3])?, gpu.device.register([0u8; 3])?);
    let (on_device, _sent) = gpu.first.upload(from)?;
    assert_eq!(
        gpu.second.download_into(&on_device, to)?.wait()?.unregister::<[u8; 3]>()?,
        [1, 2, 3]
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn asking_for_another_owner_gives_the_buffer_back() -> TestResult {
    let device = Gpu::open()?.device;
    for pinned in [device.register(vec![1u8])?, device.pinned_from_slice(&[1])?] {
        let rejected = pinned.unregister::<Box<[u8]>>().unwrap_err();
        assert_eq!(rejected.error().kind(), ErrorKind::InvalidArgument);
        assert_eq!(*rejected.recover()?, [1]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_owner_that_is_dropped_in_flight_outlives_the_copy() -> TestResult {
    struct Owner<F>(Vec<u8>, F);
    impl<F> AsMut<[u8]> for Owner<F> {
        fn as_mut(&mut self) -> &mut [u8] {
            &mut self.0
        }
    }
    let (gpu, flag) = (Gpu::open()?, DropFlag::default());
    let pinned = gpu.device.register(Owner(vec![9; 1 << 20], flag.value()))?;
    gpu.delay(&gpu.first, 5000)?;
    let (on_device, sent) = gpu.first.upload(pinned)?;
    let end = sent.event().clone();
    drop(sent);
    eventually(|| flag.is_dropped());
    assert!(end.is_done()?);
    assert!(gpu.first.download_vec(&on_device)?.iter().all(|&byte| byte == 9));
    Ok(())
}

use std::panic::{self, AssertUnwindSafe};

use cuda_stand_in_harness::control::{self, calls, hold};
use cuda_stream::{DeviceBuffer, ErrorKind, LaunchConfig};
use cuda_stream_tests::{DropFlag, PTX, error_kind, eventually};

use crate::on_the_stand_in;

const MIB: usize = 1 << 20;

/// Returns once the waiter thread has looked at what was dropped, more than once.
fn let_the_waiter_look() {
    let before = calls("cuEventQuery");
    eventually(|| calls("cuEventQuery") > before + 10);
}

#[test]
fn a_pending_dropped_in_flight_neither_blocks_nor_frees_early() {
    on_the_stand_in(|gpu| {
        let pool = gpu.device.pinned_pool();
        let gate = hold(gpu.first.as_raw());
        let (buffer, sent) = gpu.first.upload(gpu.device.pinned_from_slice(&[1u8; 512])?)?;
        drop(sent);
        let_the_waiter_look();
        pool.trim()?;
        assert_eq!((pool.usage().in_use, calls("cuMemFreeHost")), (512, 0));
        drop(gate);
        eventually(|| pool.usage().in_use == 0);
        assert_eq!(gpu.first.download_vec(&buffer)?, [1; 512]);
        Ok(())
    });
}

#[test]
fn a_device_buffer_dropped_in_flight_is_reused_at_once_only_by_its_stream() {
    on_the_stand_in(|gpu| {
        let _gate = hold(gpu.first.as_raw());
        let buffer = gpu.first.zeros::<u8>(512)?;
        let before = calls("cu");
        drop(buffer);
        assert_eq!(calls("cu"), before);
        let other = gpu.second.zeros::<u8>(512)?;
        assert_eq!(gpu.second.download_vec(&other)?, [0; 512]);
        let _same = gpu.first.zeros::<u8>(512)?;
        assert_eq!(calls("cuMemAlloc"), 2);
        Ok(())
    });
}

#[test]
fn a_held_value_outlives_a_panic_until_its_work_ends() {
    on_the_stand_in(|gpu| {
        let (flag, gate) = (DropFlag::default(), hold(gpu.first.as_raw()));
        let work = || gpu.first.enqueue_holding(flag.value(), |_, _| panic!("on purpose"));
        assert!(panic::catch_unwind(AssertUnwindSafe(work)).is_err());
        let_the_waiter_look();
        assert!(!flag.is_dropped());
        drop(gate);
        eventually(|| flag.is_dropped());
        Ok(())
    });
}

#[test]
fn a_panicking_destructor_does_not_strand_other_values() {
    struct Panics;
    impl Drop for Panics {
        fn drop(&mut self) {
            panic!("on purpose");
        }
    }
    on_the_stand_in(|gpu| {
        let (flag, gate) = (DropFlag::default(), hold(gpu.first.as_raw()));
        drop(gpu.first.enqueue_holding(Panics, |_, _| Ok(()))?);
        drop(gpu.first.enqueue_holding(flag.value(), |_, _| Ok(()))?);
        drop(gate);
        eventually(|| flag.is_dropped());
        Ok(())
    });
}

#[test]
fn an_owner_outlives_the_readers_on_every_stream() {
    on_the_stand_in(|gpu| {
        let (flag, mut real) = (DropFlag::default(), gpu.first.upload_slice(&[1u8])?);
        let address = gpu.first.enqueue(|op| op.write(&mut real))?;
        // SAFETY: `real` owns the initialised element, and is moved out of reach.
        let adopted =
            unsafe { DeviceBuffer::from_raw(&gpu.first, address, 1, (real, flag.value())) };
        gpu.first.synchronize()?;
        let [early, late] = [&gpu.first, &gpu.second].map(|stream| hold(stream.as_raw()));
        let reads = (gpu.first.download(&adopted)?, gpu.second.download(&adopted)?);
        drop((adopted, early));
        reads.0.wait()?;
        let_the_waiter_look();
        assert!(!flag.is_dropped());
        drop(late);
        eventually(|| flag.is_dropped());
        Ok(())
    });
}

#[test]
fn a_module_stays_loaded_until_its_launches_end() {
    on_the_stand_in(|gpu| {
        let (spin, gate) = (gpu.device.load_ptx(PTX)?.kernel("spin")?, hold(gpu.first.as_raw()));
        // SAFETY: the argument matches, and the kernel touches no memory.
        unsafe { gpu.first.launch(&spin, &LaunchConfig::new(1, 1), (0i64,)) }?;
        drop(spin);
        let_the_waiter_look();
        assert_eq!(calls("cuModuleUnload"), 0);
        drop(gate);
        eventually(|| calls("cuModuleUnload") == 1);
        Ok(())
    });
}

#[test]
fn a_warm_pinned_pool_calls_no_driver() {
    on_the_stand_in(|gpu| {
        drop(gpu.device.pinned_zeros::<u8>(MIB)?);
        let before = calls("cu");
        drop(gpu.device.pinned_zeros::<u8>(MIB - 100)?);
        assert_eq!(calls("cu"), before);
        Ok(())
    });
}

#[test]
fn running_out_is_an_error_and_cached_blocks_make_room() {
    on_the_stand_in(|gpu| {
        control::limit_memory(4 * MIB);
        let held = (gpu.first.zeros::<u8>(3 * MIB)?, gpu.device.pinned_zeros::<u8>(3 * MIB)?);
        assert_eq!(error_kind(gpu.second.zeros::<u8>(2 * MIB)), Some(ErrorKind::OutOfMemory));
        assert_eq!(
            error_kind(gpu.device.pinned_zeros::<u8>(2 * MIB)),
            Some(ErrorKind::OutOfMemory)
        );
        drop(held);
        assert!(gpu.second.download_vec(&gpu.second.zeros::<u8>(2 * MIB)?)? == vec![0; 2 * MIB]);
        gpu.device.device_pool().trim()?;
        assert_eq!(gpu.device.free_memory()?, 4 * MIB);
        Ok(())
    });
}

#[test]
fn memory_whose_free_is_still_queued_makes_room_too() {
    on_the_stand_in(|gpu| {
        control::limit_memory(4 * MIB);
        gpu.device.device_pool().set_cap(Some(4 * MIB))?;
        // Each size pushes the other's block out of the pool.
        for megabytes in [2, 3].repeat(5) {
            assert_eq!(gpu.first.zeros::<u8>(megabytes * MIB)?.len(), megabytes * MIB);
        }
        Ok(())
    });
}

#[test]
fn a_pool_stays_within_twice_its_peak() {
    on_the_stand_in(|gpu| {
        for megabytes in (8..=48).step_by(8) {
            drop(gpu.device.pinned_with_capacity::<u8>(megabytes * MIB)?);
        }
        let usage = gpu.device.pinned_pool().usage();
        assert!((48 * MIB..=96 * MIB).contains(&usage.cached), "{usage:?}");
        Ok(())
    });
}

/// The stand-in aborts on any call from a host function, and the test on any leak.
#[test]
fn a_host_function_may_drop_every_kind_of_object() {
    crate::on_the_stand_in(|gpu| {
        let theirs = cudarc::driver::CudaContext::new(0)?.new_stream()?;
        let adopted =
            cuda_stream::DeviceBuffer::from_cudarc(&gpu.device, theirs.clone_htod(&[1u8])?)?;
        let module = gpu.device.load_ptx(cuda_stream_tests::PTX)?;
        let mut graph =
            gpu.device.capture(gpu.first.zeros::<u8>(1)?, |capture, own| capture.fill(own, 1))?;
        gpu.second.replay(&mut graph)?;
        let streams =
            (gpu.device.stream()?, cuda_stream::Stream::from_cudarc(&gpu.device, &theirs)?);
        let objects = (adopted, module, graph, streams, gpu.device.register(vec![1u8])?);
        drop(theirs);
        gpu.first.call_on_host(move || drop(objects))?.wait()?.unwrap();
        Ok(())
    });
}

use super::Out;
use crate::driver::{Driver, Handle, call};
use crate::graph::{Graph, Recording};
use crate::schedule::Task;
use crate::status::{INVALID_VALUE, Result, Status, require};

fn find(driver: &Driver, graph: Handle) -> Result<&Graph> {
    driver.require_current("a graph", driver.graphs.finished.get(&graph).map(|graph| graph.gpu))?;
    Ok(&driver.graphs.finished[&graph])
}

fn keep(driver: &mut Driver, graph: Graph) -> Handle {
    let handle = driver.new_handle();
    driver.graphs.finished.insert(handle, graph);
    handle
}

fn destroy(driver: &mut Driver, graph: Handle) -> Result {
    find(driver, graph)?;
    driver.graphs.finished.remove(&graph);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, _mode: u32) -> Status {
    call("cuStreamBeginCapture_v2", |mut driver| {
        require(driver.stream(stream)? == stream && driver.graphs.capture_of(stream).is_none())?;
        let (recording, handle) = (Recording::new(driver.gpu()?, stream), driver.new_handle());
        driver.graphs.recordings.insert(handle, recording);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Status {
    call("cuStreamEndCapture", |mut driver| {
        let graph = graph.write(0);
        let capture = driver.graphs.capture_of(driver.stream(stream)?).ok_or(INVALID_VALUE)?;
        require(driver.graphs.recordings[&capture].first_stream == stream)?;
        let finished = driver.graphs.recordings.remove(&capture).expect("it was found").finish()?;
        *graph = keep(&mut driver, finished);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, status: Out<u32>) -> Status {
    call("cuStreamIsCapturing", |driver| {
        status.write(driver.graphs.capture_of(driver.stream(stream)?).is_some().into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(
    executable: Out<Handle>,
    graph: Handle,
    _flags: u64,
) -> Status {
    call("cuGraphInstantiateWithFlags", |mut driver| {
        let copy = find(&driver, graph)?.clone();
        executable.write(keep(&mut driver, copy));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    call("cuGraphDestroy", |mut driver| destroy(&mut driver, graph))
}

/// Launches in flight still run.
#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(executable: Handle) -> Status {
    call("cuGraphExecDestroy", |mut driver| destroy(&mut driver, executable))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Status {
    call("cuGraphLaunch", |mut driver| {
        let stream = driver.running_stream(stream)?;
        let Graph { works, last_launch, .. } = find(&driver, executable)?.clone();
        driver.submit(stream, Task::Wait(last_launch));
        driver.queue_as_one(stream, works);
        let launched = driver.schedule.streams[&stream].clock.clone();
        driver.graphs.finished.entry(executable).and_modify(|graph| graph.last_launch = launched);
        Ok(())
    })
}

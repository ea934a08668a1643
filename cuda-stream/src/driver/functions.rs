//! The driver's functions that this crate calls. All but two are in CUDA 11.4 and later.
//!
//! cudarc's own are not called: they panic if one is missing, and they return an enum, for which a
//! status that is newer than the build's toolkit is undefined behaviour.

use std::ffi::{c_char, c_int, c_uint, c_void};

use super::sys::{
    CUDA_MEMCPY2D, CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUfunction_attribute,
    CUgraph, CUgraphExec, CUhostFn, CUjit_option, CUmemAccessDesc, CUmemoryPool, CUmodule,
    CUoccupancyB2DSize, CUstream, CUstreamCaptureMode, CUstreamCaptureStatus,
};

/// A `CUresult`.
pub(crate) type Status = u32;

type RecordEvent = unsafe extern "C" fn(CUcontext, CUevent) -> Status;
type GetParamInfo = unsafe extern "C" fn(CUfunction, usize, *mut usize, *mut usize) -> Status;

macro_rules! functions {
    ($($(#[$unchecked:meta])? $name:ident($($type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Functions {
            $(pub $name: unsafe extern "C" fn($($type),*) -> Status,)*
            /// From CUDA 12.4 on.
            pub cuFuncGetParamInfo: Option<GetParamInfo>,
            /// From CUDA 12.5 on.
            pub cuCtxRecordEvent: Option<RecordEvent>,
            _library: libloading::Library,
        }

        impl Functions {
            /// Fails with the name of the first function that `library` lacks.
            pub(super) fn find(library: libloading::Library) -> Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: the signature is the one in cuda.h, and `self` keeps the library loaded.
                    $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| stringify!($name))?,)*
                    // SAFETY: as above.
                    cuFuncGetParamInfo: unsafe { library.get("cuFuncGetParamInfo") }.ok().map(|found| *found),
                    // SAFETY: as above.
                    cuCtxRecordEvent: unsafe { library.get("cuCtxRecordEvent") }.ok().map(|found| *found),
                    _library: library,
                })
            }
        }

        // The tests compile only if each signature is the one that cudarc generated from cuda.h.
        #[cfg(test)]
        const _: () = {
            type Status = super::sys::CUresult;
            $($(#[$unchecked])? const _: unsafe fn($($type),*) -> Status = super::sys::$name;)*
        };
    };
}

functions! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorName(Status, *mut *const c_char);
    cuGetErrorString(Status, *mut *const c_char);

    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    // cudarc takes an enum, which lacks the attributes that are newer than the build's toolkit.
    #[cfg(false)]
    cuDeviceGetAttribute(*mut c_int, c_uint, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDeviceGetPCIBusId(*mut c_char, c_int, CUdevice);
    cuDeviceCanAccessPeer(*mut c_int, CUdevice, CUdevice);
    cuDeviceGetMemPool(*mut CUmemoryPool, CUdevice);

    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuCtxGetCurrent(*mut CUcontext);
    cuCtxSetCurrent(CUcontext);
    cuCtxSynchronize();
    cuCtxGetStreamPriorityRange(*mut c_int, *mut c_int);
    cuCtxEnablePeerAccess(CUcontext, c_uint);

    cuStreamCreateWithPriority(*mut CUstream, c_uint, c_int);
    cuStreamDestroy_v2(CUstream);
    cuStreamIsCapturing(CUstream, *mut CUstreamCaptureStatus);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuLaunchHostFunc(CUstream, CUhostFn, *mut c_void);

    cuThreadExchangeStreamCaptureMode(*mut CUstreamCaptureMode);
    cuStreamBeginCapture_v2(CUstream, CUstreamCaptureMode);
    cuStreamEndCapture(CUstream, *mut CUgraph);
    cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, u64);
    cuGraphDestroy(CUgraph);
    cuGraphLaunch(CUgraphExec, CUstream);
    cuGraphExecDestroy(CUgraphExec);

    cuEventCreate(*mut CUevent, c_uint);
    cuEventDestroy_v2(CUevent);
    cuEventRecord(CUevent, CUstream);
    cuEventQuery(CUevent);
    cuEventSynchronize(CUevent);
    // cudarc has this one only for some versions of CUDA.
    #[cfg(false)]
    cuEventElapsedTime(*mut f32, CUevent, CUevent);

    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemAllocAsync(*mut CUdeviceptr, usize, CUstream);
    cuMemFreeAsync(CUdeviceptr, CUstream);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemHostRegister_v2(*mut c_void, usize, c_uint);
    cuMemHostUnregister(*mut c_void);
    cuMemPoolSetAccess(CUmemoryPool, *const CUmemAccessDesc, usize);

    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);
    cuMemcpy2DAsync_v2(*const CUDA_MEMCPY2D, CUstream);
    cuMemsetD8Async(CUdeviceptr, u8, usize, CUstream);
    cuMemsetD16Async(CUdeviceptr, u16, usize, CUstream);
    cuMemsetD32Async(CUdeviceptr, u32, usize, CUstream);

    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
    cuModuleUnload(CUmodule);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuModuleGetGlobal_v2(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
    cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, CUfunction, c_int, usize);
    cuOccupancyMaxPotentialBlockSize(
        *mut c_int, *mut c_int, CUfunction, CUoccupancyB2DSize, usize, c_int
    );
    cuLaunchCooperativeKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void
    );
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
}

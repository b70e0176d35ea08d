//! A GPU's context, and numbers in its memory. Nothing is freed: the worker soon exits.

use std::ptr;

use cudarc::driver::sys::{CUcontext, CUdevice, CUdeviceptr};

use super::cuda::{Device, call};
use crate::snapshot::{Cause, Failure};

/// A GPU's primary context, which NCCL uses too.
pub struct CudaContext {
    pub index: usize,
    pub device: CUdevice,
    pub handle: CUcontext,
    /// The GPU whose thread makes the calls. None is the main thread.
    thread: Option<usize>,
}

/// An array on one GPU.
pub struct Buffer {
    pub address: CUdeviceptr,
    pub length: usize,
}

impl CudaContext {
    /// It is current afterwards.
    pub fn new(device: &Device, thread: Option<usize>) -> Result<Self, Failure> {
        let mut handle = ptr::null_mut();
        // SAFETY: the device came from cuDeviceGet, and the pointer is to a live local.
        unsafe { call!(thread, cuDevicePrimaryCtxRetain(&mut handle, device.handle)) }?;
        let context = Self { index: device.index, device: device.handle, handle, thread };
        context.enter().map(|()| context)
    }

    pub fn enter(&self) -> Result<(), Failure> {
        // SAFETY: the context is never released.
        unsafe { call!(self.thread, cuCtxSetCurrent(self.handle)) }
    }

    pub fn upload(&self, values: &[u32]) -> Result<Buffer, Failure> {
        self.enter()?;
        let (mut address, bytes) = (0, size_of_val(values));
        // SAFETY: both buffers are `bytes` long.
        unsafe {
            call!(self.thread, cuMemAlloc_v2(&mut address, bytes))?;
            call!(self.thread, cuMemcpyHtoD_v2(address, values.as_ptr().cast(), bytes))?;
        }
        Ok(Buffer { address, length: values.len() })
    }

    /// Waits for all its work.
    pub fn finish(&self) -> Result<(), Failure> {
        self.enter()?;
        // SAFETY: it takes no arguments, and a context is current.
        unsafe { call!(self.thread, cuCtxSynchronize()) }
    }

    /// `what` has written the buffer, and is blamed for a difference.
    pub fn compare(&self, buffer: &Buffer, expected: &[u32], what: &str) -> Result<(), Failure> {
        self.finish()?;
        let mut found = vec![0u32; buffer.length];
        let bytes = size_of_val(found.as_slice());
        // SAFETY: both buffers are `bytes` long.
        unsafe {
            call!(self.thread, cuMemcpyDtoH_v2(found.as_mut_ptr().cast(), buffer.address, bytes))
        }?;
        match found.iter().zip(expected).enumerate().find(|(_, (got, wanted))| got != wanted) {
            None => Ok(()),
            Some((index, (got, wanted))) => Err(Failure::new(what, Cause::WrongResult)
                .with_detail(format!("element {index} is {got}, not {wanted}"))),
        }
    }
}

/// Scrambled, so that every bit matters, and different for each seed.
pub fn pattern(length: usize, seed: usize) -> Vec<u32> {
    (1..=length).map(|n| ((n + seed * length) as u32).wrapping_mul(2_654_435_761)).collect()
}

//! One all-reduce over several GPUs, in one process. The signatures are those of nccl.h.

use std::ffi::{OsStr, c_int, c_void};
use std::ptr;

use libloading::Library;

use super::library;
use super::memory::{CudaContext, pattern};
use super::protocol::{Event, enter, send};
use crate::snapshot::{Cause, Failure};
use crate::util::units::Version;

/// 4 MiB, which is enough for NCCL to use the protocol of large messages.
const LENGTH: usize = 1 << 20;
const UINT32: c_int = 3;
const SUM: c_int = 0;

type Communicator = *mut c_void;
type GetVersion = unsafe extern "C" fn(*mut c_int) -> u32;
type CommInitAll = unsafe extern "C" fn(*mut Communicator, c_int, *const c_int) -> u32;
type Group = unsafe extern "C" fn() -> u32;
type AllReduce =
    unsafe extern "C" fn(u64, u64, usize, c_int, c_int, Communicator, *mut c_void) -> u32;

/// # Safety
/// `F` must be the type of the function with this name.
unsafe fn call<F>(nccl: &Library, name: &str, with: impl FnOnce(&F) -> u32) -> Result<(), Failure> {
    // SAFETY: the caller vouches for the type.
    let function = unsafe { nccl.get::<F>(name) };
    let function = function.map_err(|_| Failure::new(name, Cause::MissingSymbol))?;
    enter(None, name);
    match with(&function) {
        0 => Ok(()),
        code => Err(Failure::new(name, Cause::Code(code))),
    }
}

pub fn all_reduce(gpus: &[CudaContext], path: &OsStr) -> Result<(), Failure> {
    let nccl = library::load(path, "ncclAllReduce")?;
    let mut code = 0;
    // SAFETY: it writes one int.
    unsafe { call::<GetVersion>(nccl, "ncclGetVersion", |get| get(&mut code)) }?;
    send(&Event::NcclVersion(version(code.unsigned_abs())));

    let (mut buffers, mut sums) = (Vec::new(), vec![0u32; LENGTH]);
    for gpu in gpus {
        let values = pattern(LENGTH, gpu.index);
        buffers.push(gpu.upload(&values)?);
        gpu.finish()?;
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum = sum.wrapping_add(value));
    }
    let numbers: Vec<c_int> = gpus.iter().map(|gpu| gpu.index as c_int).collect();
    let mut communicators = vec![ptr::null_mut(); gpus.len()];
    let (list, count) = (communicators.as_mut_ptr(), numbers.len() as c_int);
    // SAFETY: both lists have `count` entries. Each buffer has `LENGTH` numbers and lies on its
    // communicator's GPU. A null stream is that GPU's default one.
    unsafe {
        call::<CommInitAll>(nccl, "ncclCommInitAll", |init| init(list, count, numbers.as_ptr()))?;
        call::<Group>(nccl, "ncclGroupStart", |start| start())?;
        for (communicator, buffer) in communicators.iter().zip(&buffers) {
            let at = buffer.address;
            call::<AllReduce>(nccl, "ncclAllReduce", |reduce| {
                reduce(at, at, LENGTH, UINT32, SUM, *communicator, ptr::null_mut())
            })?;
        }
        call::<Group>(nccl, "ncclGroupEnd", |end| end())?;
    }
    let mut results = gpus.iter().zip(&buffers);
    results.try_for_each(|(gpu, buffer)| gpu.compare(buffer, &sums, "the all-reduce"))
}

/// The minor number got a second digit with 2.9.
fn version(code: u32) -> Version {
    let per_major = if code < 10_000 { 1000 } else { 10_000 };
    Version::new(&[code / per_major, code % per_major / 100, code % 100])
}

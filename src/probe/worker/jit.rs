//! Has the driver compile the test kernel on each GPU, runs it, and checks every element.
//!
//! Nothing is freed: the worker exits straight afterwards.

use std::ffi::{CString, c_void};
use std::{io, ptr, thread};

use cudarc::driver::sys::{CUfunction, CUjit_option};

use super::cuda::{self, Device, call};
use super::library::c_text;
use super::memory::{CudaContext, pattern};
use super::protocol::{Event, send};
use crate::probe::KERNEL;
use crate::snapshot::Failure;
use crate::util::units::Size;

const BLOCKS: u32 = 8;
const THREADS: u32 = 128;
/// Fewer than the threads launched, so that the kernel's bounds test is tested too.
const COUNT: u32 = 1000;

pub fn test_all(devices: Vec<Device>) {
    // The parent answers once NVML has read the free memory, which a context would lower.
    let devices = cuda::chosen(devices, &io::read_to_string(io::stdin()).unwrap_or_default());
    let [first, others @ ..] = &devices[..] else { return };
    thread::scope(|scope| {
        for device in others {
            if thread::Builder::new().spawn_scoped(scope, || test(device)).is_err() {
                test(device);
            }
        }
        test(first);
    });
}

fn test(device: &Device) {
    let gpu = Some(device.index);
    let mut facts = device.facts.clone();
    let context = CudaContext::new(device, gpu);
    facts.context = context.as_ref().map(drop).map_err(Failure::clone).into();
    if let Ok(context) = context {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are to live locals, and this thread has a context.
        let measured = unsafe { call!(gpu, cuMemGetInfo_v2(&mut free, &mut total)) };
        facts.free_bytes = measured.ok().map(|()| Size(free as u64));
        send(&Event::Gpu(device.index, Box::new(facts.clone())));
        facts.jit = compile(gpu).and_then(|kernel| launch(&context, kernel)).into();
    }
    send(&Event::Gpu(device.index, Box::new(facts)));
    send(&Event::GpuFinished(device.index));
}

fn compile(gpu: Option<usize>) -> Result<CUfunction, Failure> {
    let ptx = CString::new(KERNEL).unwrap_or_default();
    let mut log = vec![0u8; 8192];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] =
        [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
    let (mut module, mut kernel) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the PTX ends in a NUL, both arrays have two entries, and the log outlives the call.
    unsafe {
        call!(
            gpu,
            cuModuleLoadDataEx(
                &mut module,
                ptx.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr()
            )
        )
    }
    .map_err(|failure| failure.with_detail(c_text(&log)))?;
    // SAFETY: the module was just loaded, and the name is a C string.
    unsafe { call!(gpu, cuModuleGetFunction(&mut kernel, module, c"preflight".as_ptr())) }?;
    Ok(kernel)
}

fn launch(context: &CudaContext, kernel: CUfunction) -> Result<(), Failure> {
    let input = pattern((BLOCKS * THREADS) as usize, 0);
    let buffer = context.upload(&input)?;
    let (mut address, mut count) = (buffer.address, COUNT);
    let mut parameters: [*mut c_void; 2] = [(&raw mut address).cast(), (&raw mut count).cast()];
    let (gpu, stream, extra) = (Some(context.index), ptr::null_mut(), ptr::null_mut());
    let parameters = parameters.as_mut_ptr();
    // SAFETY: the parameters are the kernel's two, in its order and of its types, and are read
    // during the call.
    unsafe {
        call!(
            gpu,
            cuLaunchKernel(kernel, BLOCKS, 1, 1, THREADS, 1, 1, 0, stream, parameters, extra)
        )
    }?;
    let result = |(index, value): (u32, u32)| {
        if index < COUNT { value.wrapping_mul(value).wrapping_add(index) } else { value }
    };
    context.compare(&buffer, &Vec::from_iter((0..).zip(input).map(result)), "the test kernel")
}

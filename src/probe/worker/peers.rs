//! Copies a pattern straight from one GPU to another. Where the path is broken, as behind an IOMMU,
//! the driver still claims it, and the copy hangs or delivers other data without an error.

use super::cuda::{call, can_access_peer};
use super::memory::{CudaContext, pattern};
use super::protocol::{Event, send};
use crate::snapshot::Failure;

const LENGTH: usize = 1 << 16;

pub fn copy_all(gpus: &[CudaContext]) -> Result<(), Failure> {
    for from in gpus {
        let peers = gpus.iter().filter(|to| to.index != from.index);
        for to in peers.filter(|to| can_access_peer(from.device, to.index)) {
            send(&Event::Copying { from: from.index, to: to.index });
            send(&Event::Copied(copy(from, to).into()));
        }
    }
    Ok(())
}

fn copy(from: &CudaContext, to: &CudaContext) -> Result<(), Failure> {
    let values = pattern(LENGTH, from.index);
    let target = to.upload(&vec![0; LENGTH])?;
    to.finish()?;
    let (source, bytes) = (from.upload(&values)?, size_of_val(values.as_slice()));
    // Without peer access, the driver would copy through the host.
    // SAFETY: both contexts are live and the first is current. Both buffers are `bytes` long.
    unsafe {
        call!(None, cuCtxEnablePeerAccess(to.handle, 0))?;
        call!(None, cuMemcpyPeer(target.address, to.handle, source.address, from.handle, bytes))?;
    }
    from.finish()?;
    // A GPU may have only eight peers at a time.
    // SAFETY: as above.
    unsafe { call!(None, cuCtxDisablePeerAccess(to.handle)) }?;
    to.compare(&target, &values, "the copy")
}

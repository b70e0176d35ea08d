//! What only the C library can tell of the host.

use crate::util::units::Version;

/// That of the C library which this process loaded.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn glibc_version() -> Option<Version> {
    // SAFETY: glibc returns a constant C string that lives as long as the process.
    let text = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    Version::leading(text.to_str().ok()?)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn glibc_version() -> Option<Version> {
    None
}

/// The network interfaces that NCCL would list: running, and with an address.
#[cfg(unix)]
pub fn usable_interfaces() -> Option<Vec<String>> {
    let (mut first, mut names) = (std::ptr::null_mut(), Vec::new());
    // SAFETY: getifaddrs gives a list whose entries, names and addresses live until it is freed.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return None;
        }
        let entries = std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref());
        for entry in entries.filter(|entry| entry.ifa_flags & libc::IFF_RUNNING as u32 != 0) {
            let family = entry.ifa_addr.as_ref().map(|address| i32::from(address.sa_family));
            if matches!(family, Some(libc::AF_INET | libc::AF_INET6)) {
                names.push(std::ffi::CStr::from_ptr(entry.ifa_name).to_string_lossy().into_owned());
            }
        }
        libc::freeifaddrs(first);
    }
    names.sort();
    names.dedup();
    Some(names)
}

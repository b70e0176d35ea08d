//! Other processes, our children, and this one's settings.

use std::collections::BTreeMap;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::Child;
use std::ptr::{null, null_mut};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Diagnostics::Debug::{
    ReadProcessMemory, SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::LibraryLoader::SetDllDirectoryW;
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;
use windows_sys::Win32::System::Threading::{
    OpenProcess, PEB, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_INFORMATION, PROCESS_VM_READ,
    RTL_USER_PROCESS_PARAMETERS,
};

use super::strings;

/// # Safety
/// `handle` must be a failure value, or open and owned by nothing else.
unsafe fn own(handle: HANDLE) -> Option<OwnedHandle> {
    // SAFETY: the caller vouches for it.
    (!handle.is_null() && handle != INVALID_HANDLE_VALUE)
        .then(|| unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Each process's parent and program name, which anyone may see.
pub fn list() -> BTreeMap<u32, (u32, String)> {
    let mut all = BTreeMap::new();
    let mut entry =
        PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the handle is new and stays open, and the structure states its own size.
    unsafe {
        let Some(snapshot) = own(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) else {
            return all;
        };
        let mut more = Process32FirstW(snapshot.as_raw_handle(), &mut entry);
        while more != 0 {
            let name = strings(&entry.szExeFile).into_iter().next().unwrap_or_default();
            all.insert(entry.th32ProcessID, (entry.th32ParentProcessID, name));
            more = Process32NextW(snapshot.as_raw_handle(), &mut entry);
        }
    }
    all
}

/// The program's path and the command line of a process that we may read.
pub fn program_and_command_line(pid: u32) -> Option<(String, String)> {
    // SAFETY: the handle is new.
    let process = unsafe { own(OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, 0, pid)) }?;
    let mut basics = PROCESS_BASIC_INFORMATION::default();
    // SAFETY: the buffer has the size given with it. All that is read is integers and raw pointers.
    unsafe {
        let (buffer, size) = ((&raw mut basics).cast(), size_of_val(&basics) as u32);
        NtQueryInformationProcess(
            process.as_raw_handle(),
            ProcessBasicInformation,
            buffer,
            size,
            null_mut(),
        );
        let block: PEB = read(&process, basics.PebBaseAddress, 1)?.pop()?;
        let parameters: RTL_USER_PROCESS_PARAMETERS =
            read(&process, block.ProcessParameters, 1)?.pop()?;
        let [program, command_line] =
            [parameters.ImagePathName, parameters.CommandLine].map(|text| {
                Some(String::from_utf16_lossy(&read(
                    &process,
                    text.Buffer,
                    usize::from(text.Length) / 2,
                )?))
            });
        program.zip(command_line)
    }
}

/// # Safety
/// Any bytes must be a valid `T`.
unsafe fn read<T: Clone + Default>(
    process: &OwnedHandle,
    address: *const T,
    count: usize,
) -> Option<Vec<T>> {
    let mut values = vec![T::default(); count];
    let (buffer, size) = (values.as_mut_ptr().cast(), size_of_val(values.as_slice()));
    // SAFETY: the buffer has that size, and a wrong address only makes the call fail.
    let read = unsafe {
        ReadProcessMemory(process.as_raw_handle(), address.cast(), buffer, size, null_mut())
    };
    (read != 0).then_some(values)
}

/// Closing the handle, as our own death does, kills the child and all that it starts.
pub fn confine(child: &Child) -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: the job's handle is new, both handles are open, and the buffer has the size given.
    unsafe {
        let job = own(CreateJobObjectW(null(), null())).ok_or_else(io::Error::last_os_error)?;
        let (buffer, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
        let confined = SetInformationJobObject(
            job.as_raw_handle(),
            JobObjectExtendedLimitInformation,
            buffer,
            size,
        ) != 0
            && AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) != 0;
        if confined { Ok(job) } else { Err(io::Error::last_os_error()) }
    }
}

/// A child that crashes or lacks a DLL would wait behind a dialogue box. Children inherit this.
pub fn suppress_error_boxes() {
    // SAFETY: it only sets flags.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
}

/// Naming any folder takes the current one out of the search. Wine does not take an empty name.
pub fn load_nothing_from_current_folder() {
    let mut system = [0; 1024];
    // SAFETY: the buffer has the length given with it, and ends in NUL whatever happens.
    unsafe {
        GetSystemDirectoryW(system.as_mut_ptr(), system.len() as u32);
        SetDllDirectoryW(system.as_ptr());
    }
}

/// Unlike ignoring Ctrl-C, a handler is not inherited.
pub fn leave_interrupts_to_children() {
    extern "system" fn handled(_event: u32) -> i32 {
        1
    }
    on_interrupt(handled);
}

/// The last handler is called first. One that returns 0 leaves Ctrl-C to the next, and so to the end
/// of the process.
pub fn on_interrupt(handler: extern "system" fn(u32) -> i32) {
    // SAFETY: the handler has the right signature, and is safe to call from any thread.
    unsafe { SetConsoleCtrlHandler(Some(handler), 1) };
}

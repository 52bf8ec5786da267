//! A child process for code that may fault, and the memory that it shares with its parent.

use std::ops::{Deref, DerefMut, Range};
use std::{io, ptr, slice};

/// The seconds after which code is taken to run for ever.
const PATIENCE: u32 = 20;

/// The inaccessible bytes on either side of a buffer: a multiple of every page size.
const GUARD: usize = 1 << 20;

/// Why code did not run to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It accessed memory that is not there.
    #[error("it accessed memory outside its buffers")]
    Memory,
    /// It reached a trap, or divided by zero.
    #[error("it trapped")]
    Trap,
    /// It ran for too long.
    #[error("it did not finish in {PATIENCE} seconds")]
    Timeout,
    /// It ended the process in another way.
    #[error("it ended its process with wait status {0}")]
    Exit(i32),
    /// The system gave no memory or no process.
    #[error(transparent)]
    System(#[from] io::Error),
}

/// Zeroed memory that sandboxed code can read and write, between pages that it cannot.
#[derive(Debug)]
pub struct Buffer {
    mapping: *mut u8,
    /// The bytes of the accessible pages, of which the buffer is the last `length`.
    pages: usize,
    length: usize,
    guard: usize,
}

/// The size of a page.
fn page_size() -> usize {
    // SAFETY: this only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Buffer {
    /// A buffer of `length` bytes that ends with a page, so that an access past its end faults.
    pub fn new(length: usize) -> io::Result<Self> {
        Self::map(0, length, GUARD)
    }

    /// A buffer at `addresses`, which must be whole pages that are free.
    pub fn at(addresses: Range<u64>) -> io::Result<Self> {
        let buffer = Self::map(addresses.start, (addresses.end - addresses.start) as usize, 0)?;
        if buffer.address() == addresses.start { Ok(buffer) } else { Err(io::ErrorKind::AddrInUse.into()) }
    }

    fn map(hint: u64, length: usize, guard: usize) -> io::Result<Self> {
        let pages = length.clamp(1, isize::MAX as usize).next_multiple_of(page_size());
        let (hint, sharing) =
            (ptr::without_provenance_mut(hint as usize), libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: without `MAP_FIXED` a new mapping overlaps nothing.
        let mapping = unsafe { libc::mmap(hint, pages + 2 * guard, libc::PROT_NONE, sharing, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let buffer = Self { mapping: mapping.cast(), pages, length, guard };
        // SAFETY: these pages lie within the mapping.
        match unsafe { libc::mprotect(mapping.add(guard), pages, libc::PROT_READ | libc::PROT_WRITE) } {
            0 => Ok(buffer),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// The address of its first byte.
    pub fn address(&self) -> u64 {
        self.start() as u64
    }

    fn start(&self) -> *mut u8 {
        self.mapping.wrapping_add(self.guard + self.pages - self.length)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are mapped for as long as `self` lives.
        unsafe { slice::from_raw_parts(self.start(), self.length) }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { slice::from_raw_parts_mut(self.start(), self.length) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the mapping is this buffer's own.
        unsafe { libc::munmap(self.mapping.cast(), self.pages + 2 * self.guard) };
    }
}

/// Does `work` in a child process and waits for it. Another thread may hold a lock at the moment
/// of the fork, so `work` must take none.
pub(super) fn run(work: impl FnOnce()) -> Result<(), Fault> {
    const FINISHED: i32 = 86;
    // SAFETY: the child takes no lock, and never returns.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(libc::SIGSEGV, libc::SIG_DFL);
            libc::alarm(PATIENCE);
            work();
            libc::_exit(FINISHED);
        }
        child
    };
    let mut status = 0;
    // SAFETY: `status` is a place for the status.
    while child < 0 || unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        let error = io::Error::last_os_error();
        if child < 0 || error.kind() != io::ErrorKind::Interrupted {
            return Err(error.into());
        }
    }
    match libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status)) {
        None if libc::WEXITSTATUS(status) == FINISHED => Ok(()),
        Some(libc::SIGSEGV | libc::SIGBUS) => Err(Fault::Memory),
        Some(libc::SIGILL | libc::SIGTRAP | libc::SIGFPE | libc::SIGABRT) => Err(Fault::Trap),
        Some(libc::SIGALRM) => Err(Fault::Timeout),
        _ => Err(Fault::Exit(status)),
    }
}

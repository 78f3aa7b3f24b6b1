//! Child processes that host one toolchain's libraries, kept for the next compile.

use super::find::Libraries;
use super::loader;
use super::subprocess::{restore_sigchld, timed_out};
use crate::hosted::{Job, Outcome, Reply, wire};
use crate::temporary::{kept_note, temporary_folder};
use crate::{Error, Result, Settings};
use anyroc_support::lock;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::{fs::PermissionsExt, net::UnixStream, process::CommandExt};
use std::path::Path;
use std::process::{self, Child, Command};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, mem};
use tempfile::TempDir;

pub(super) const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/worker"));
const NAME: &str = "anyroc-worker";
/// The libraries leak a little in each compile, so a worker is replaced after this many.
const JOBS_PER_WORKER: u32 = 100;

#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Worker>>);

impl Pool {
    pub(super) fn run(
        &self,
        libraries: &Libraries,
        job: &Job,
        settings: &Settings,
    ) -> Result<Reply> {
        // LLVM keeps these options for the life of a process, and refuses to take one twice.
        let taints = job.options.iter().any(|option| option.contains("-mllvm"));
        let request = wire::frame(&job.encode());
        loop {
            let idle = self.take_idle(taints);
            let was_idle = idle.is_some();
            let mut worker = idle.map_or_else(|| Worker::start(libraries, settings), Ok)?;
            match worker.exchange(&request, settings.time_limit) {
                Ok(mut reply) => {
                    if settings.keep_temporaries && !job.inputs.is_empty() {
                        reply.log += &kept_note(worker.folder.path());
                    }
                    worker.compiles += u32::from(!job.inputs.is_empty());
                    // After a failure, LLVM's state may be anything.
                    if !taints
                        && reply.outcome == Outcome::Done
                        && worker.compiles < JOBS_PER_WORKER
                    {
                        lock(&self.0).push(worker);
                    }
                    return Ok(reply);
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    return Err(timed_out(settings));
                }
                Err(_) => match worker.post_mortem() {
                    // It left for being idle just as the job came.
                    None if was_idle => {}
                    report => {
                        return Ok(
                            report.unwrap_or_else(|| Reply::failed("the compiler exited".into()))
                        );
                    }
                },
            }
        }
    }

    fn take_idle(&self, must_be_unused: bool) -> Option<Worker> {
        let mut idle = lock(&self.0);
        // A forked copy of the application must leave its parent's workers alone.
        idle.extract_if(.., |worker| worker.owner != process::id())
            .for_each(mem::forget);
        // Variables can add options, and the cache key has their present values.
        idle.retain_mut(|worker| {
            matches!(worker.child.try_wait(), Ok(None))
                && env::vars_os().eq(worker.environment.iter().cloned())
        });
        let index = idle
            .iter()
            .rposition(|worker| !must_be_unused || worker.compiles == 0)?;
        Some(idle.remove(index))
    }
}

struct Worker {
    child: Child,
    socket: UnixStream,
    /// All that the libraries print.
    output: File,
    folder: TempDir,
    environment: Vec<(OsString, OsString)>,
    owner: u32,
    compiles: u32,
}

impl Worker {
    fn start(libraries: &Libraries, settings: &Settings) -> Result<Self> {
        let keeps_folder = settings.keep_temporaries;
        let folder = temporary_folder(&env::temp_dir(), keeps_folder)?;
        let start = || {
            let output_path = folder.path().join("output");
            let printed = File::create(&output_path)?;
            let (socket, far_end) = UnixStream::pair()?;
            let spawn = |program: &Path| {
                let mut command = command(program, folder.path(), libraries, keeps_folder);
                command.stdin(OwnedFd::from(far_end.try_clone()?));
                command
                    .stdout(printed.try_clone()?)
                    .stderr(printed.try_clone()?)
                    .spawn()
            };
            let output = File::open(&output_path)?;
            // Hardened systems forbid running from memory.
            let child =
                spawn_from_memory(&spawn).or_else(|_| spawn_from_file(folder.path(), &spawn))?;
            io::Result::Ok((child, socket, output))
        };
        let (child, socket, output) = start()
            .map_err(|error| Error::file("start the compile worker in", folder.path(), error))?;
        Ok(Self {
            child,
            socket,
            output,
            folder,
            environment: env::vars_os().collect(),
            owner: process::id(),
            compiles: 0,
        })
    }

    fn exchange(&mut self, mut request: &[u8], limit: Option<Duration>) -> io::Result<Reply> {
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        while !request.is_empty() {
            // A plain write to a dead worker would end an application that does not ignore SIGPIPE.
            // SAFETY: the socket is open, and the pointer and length are those of a slice.
            let sent = unsafe {
                libc::send(
                    self.socket.as_raw_fd(),
                    request.as_ptr().cast(),
                    request.len(),
                    libc::MSG_NOSIGNAL,
                )
            };
            match usize::try_from(sent).map_err(|_| io::Error::last_os_error()) {
                Ok(sent) => request = &request[sent..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        let reply = Reply::decode(&wire::read_frame(&mut Until(&self.socket, deadline))?);
        let mut reply = reply.ok_or(io::ErrorKind::InvalidData)?;
        reply.log.insert_str(0, &self.printed());
        Ok(reply)
    }

    /// What was printed since the last call.
    fn printed(&mut self) -> String {
        let mut bytes = Vec::new();
        let _ = self.output.read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Says how the worker died, or `None` if it left in good order.
    fn post_mortem(&mut self) -> Option<Reply> {
        let _ = self.socket.shutdown(Shutdown::Both);
        let status = self.child.wait();
        if status.as_ref().is_ok_and(|status| status.success()) {
            return None;
        }
        let mut reply = Reply::failed(self.printed());
        // There is no status for an application that ignores SIGCHLD.
        let how = status
            .map(|status| format!(" with {status}"))
            .unwrap_or_default();
        reply.fail(&format!("the compiler crashed{how}"));
        Some(reply)
    }
}

/// Reads up to a deadline. The socket's own timeout would start again after each signal.
struct Until<'a>(&'a UnixStream, Option<Instant>);

impl Read for Until<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self
            .1
            .map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.0.set_read_timeout(left)?;
        self.0.read(buffer)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.owner != process::id() {
            self.folder.disable_cleanup(true);
        } else if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn command(program: &Path, folder: &Path, libraries: &Libraries, keep: bool) -> Command {
    let mut command = Command::new(
        loader::EXPLICIT
            .as_ref()
            .map_or(program, |loader| &loader.program),
    );
    command.arg0(NAME);
    restore_sigchld(&mut command);
    if let Some(loader) = &*loader::EXPLICIT {
        if let Some(path) = &loader.library_path {
            command.arg("--library-path").arg(path);
        }
        command.arg(program);
    }
    command
        .arg(folder)
        .arg(if keep { "keep" } else { "remove" });
    for (role, path) in libraries {
        command.arg(role.name()).arg(path);
    }
    // What a crash leaves behind then goes with the folder. comgr 3's own cache would double ours.
    command.env("TMPDIR", folder).env("AMD_COMGR_CACHE", "0");
    if keep {
        command.env("AMD_COMGR_SAVE_TEMPS", "1");
    }
    command
}

fn spawn_from_memory(spawn: &impl Fn(&Path) -> io::Result<Child>) -> io::Result<Child> {
    if loader::EXPLICIT.is_some() {
        // The loader opens the program by name, after the descriptor has closed.
        return Err(io::ErrorKind::Unsupported.into());
    }
    // SAFETY: the name is a C string. The call is made by number, since glibc 2.26 has no wrapper.
    let descriptor = unsafe {
        libc::syscall(
            libc::SYS_memfd_create,
            c"anyroc-worker".as_ptr(),
            libc::MFD_CLOEXEC,
        )
    };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and ours alone.
    let mut file = unsafe { File::from_raw_fd(descriptor as i32) };
    file.write_all(PROGRAM)?;
    spawn(Path::new(&format!("/proc/self/fd/{descriptor}")))
}

fn spawn_from_file(
    folder: &Path,
    spawn: &impl Fn(&Path) -> io::Result<Child>,
) -> io::Result<Child> {
    let path = folder.join(NAME);
    fs::write(&path, PROGRAM)?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
    // A child that another thread was starting may hold the file open for a moment.
    for _ in 0..100 {
        match spawn(&path) {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(10));
            }
            other => return other,
        }
    }
    spawn(&path)
}

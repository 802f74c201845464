//! One `javac` process for all scripted cases. Starting a new one takes ten times as long as compiling a case.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::project::Jdk;
use crate::{cache, javac};

/// The subcommand through which scripted cases reach [`compile`].
pub(crate) const COMMAND: &str = "compile";
/// Names the socket. It is no argument, as those are part of a cache entry's name.
pub(super) const SOCKET_VARIABLE: &str = "XTASK_COMPILE_SERVER";

pub(super) struct CompileServer(TempDir);

impl CompileServer {
    /// The Java process starts with the first request, and ends with this one.
    pub(super) fn start(jdk: &Jdk) -> Result<CompileServer> {
        let server = CompileServer(tempfile::Builder::new().prefix("jvm-javac-").tempdir()?);
        let listener = UnixListener::bind(server.socket())?;
        let folder = server.0.path().join("work");
        fs::create_dir(&folder)?;
        let mut command = javac::helper(jdk, "CompileServer")?;
        command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut compiler = Compiler { command, process: None, folder };
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let reply = compiler.serve(&mut client).unwrap_or_else(|error| format!("\x01{error:#}\n").into_bytes());
                // A case that has timed out no longer listens.
                let _ = client.write_all(&reply);
            }
        });
        Ok(server)
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.0.path().join("socket")
    }
}

struct Compiler {
    command: Command,
    process: Option<Child>,
    /// A Java process cannot change its folder, so each case's files are brought here.
    folder: PathBuf,
}

impl Compiler {
    /// A request is a folder and the arguments, with a NUL between them. The reply is a status byte and the messages.
    fn serve(&mut self, client: &mut UnixStream) -> Result<Vec<u8>> {
        let mut request = Vec::new();
        client.read_to_end(&mut request)?;
        let end = request.iter().position(|&byte| byte == 0).context("javac got no arguments")?;
        let case = Path::new(OsStr::from_bytes(&request[..end]));
        let process = match &mut self.process {
            Some(process) => process,
            absent => absent.insert(self.command.spawn()?),
        };
        let (Some(input), Some(output)) = (&mut process.stdin, &mut process.stdout) else { bail!("no pipes to javac") };

        move_contents(case, &self.folder)?;
        let mut ask = || {
            input.write_all(&[&request[end + 1..], b"\n"].concat())?;
            let mut length = [0; 4];
            output.read_exact(&mut length)?;
            let mut reply = vec![0; u32::from_be_bytes(length) as usize];
            output.read_exact(&mut reply).map(|()| reply)
        };
        let reply = ask().context("the compile server has ended");
        move_contents(&self.folder, case)?;
        reply
    }
}

fn move_contents(from: &Path, to: &Path) -> io::Result<()> {
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        fs::rename(from.join(&name), to.join(&name))
    })
}

/// `$JAVAC` in a scripted case. `command` is the JDK's `javac` and its arguments.
pub(crate) fn compile(command: &[OsString]) -> Result<bool> {
    cache::memoise(command, |_, args| {
        let mut server = UnixStream::connect(env::var_os(SOCKET_VARIABLE).context("no compile server is named")?)?;
        server.write_all([&[env::current_dir()?.into()], args].concat().join(OsStr::new("\0")).as_bytes())?;
        server.shutdown(Shutdown::Write)?;
        let mut status = [0];
        server.read_exact(&mut status)?;
        io::copy(&mut server, &mut io::stderr())?;
        Ok(status == [0])
    })
}

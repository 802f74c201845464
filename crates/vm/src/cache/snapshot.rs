//! Finding a program's snapshot, and having it made.
//!
//! The first run that finds a plan and no snapshot waits for the processes that make it, before it boots. They take the plan,
//! and no option.

use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, SystemTime};

use jvm_archive::snapshot::{self, Capture, Plan, Snapshot, Twin, Use};
use jvm_cache::{Ageing, Folder, Journal, Store, Writer, mix};
use jvm_loader::{Contended, Verify};
use jvm_runtime::link::Prepared;
use jvm_runtime::{Mode, base::image, library};

use super::Location;
use super::helper::{self, Helper};
use crate::jdk::Jdk;
use crate::options::Options;

/// A snapshot takes less than so many times the size of its plan.
const GROWTH: usize = 100;
/// How long a finished snapshot waits for its turn to be written.
const PATIENCE: Duration = Duration::from_secs(5);
/// How often a twin is started in the hope of a better address.
const MOST_TWINS: usize = 4;

/// The name of the store that holds the snapshot for the program's store of this name.
pub(super) fn name_for(program: u64) -> u64 {
    mix([program, program])
}

/// A snapshot points into the JDK's image, so it must not outlast a change of that file.
fn stamp_for(plan: u64, jdk: &Jdk) -> Option<u64> {
    Some(mix([plan, jdk.classes_file().metadata().ok()?.mtime() as u64]))
}

/// Whether a VM with these options has the same classes, records and translations as one with none.
fn suits(options: &Options) -> bool {
    let (classes, runtime) = (&options.classes, &options.runtime);
    // A native agent may rewrite even `Class`, on whose size all static fields depend.
    let has_same_classes = options.native_agents.is_empty()
        && classes.patches.is_empty()
        && classes.verify == Verify::default()
        && classes.contended == Contended::default()
        && !classes.relaxed_access;
    has_same_classes && !runtime.no_finalization && runtime.mode != Mode::Interpreted
}

fn has_usual_image(jdk: &Jdk) -> bool {
    image::mapped(&jdk.classes_file()).is_some_and(|bytes| bytes.as_ptr().addr() == image::USUAL_ADDRESS)
}

/// `program` is the program's store, with its name.
pub(super) fn find(
    folder: &Folder,
    program: (u64, Option<&Store>),
    options: &Options,
    jdk: &Jdk,
    helper: Helper,
) -> Use {
    if !suits(options) || !has_usual_image(jdk) || !jvm_sys::arena::is_available() {
        return Use::Ignore;
    }
    let Some((store, plan)) = program.1.and_then(|store| Some((store, snapshot::stamp_of_plan(store)?))) else {
        return Use::Plan;
    };
    let (name, Some(stamp)) = (name_for(program.0), stamp_for(plan, jdk)) else { return Use::Ignore };
    let open = || Snapshot::open(folder.store(name)?, stamp).map(Box::new);
    if let Some(snapshot) = open() {
        return Use::Restore(snapshot);
    }
    if has_been_tried(folder, name, stamp) {
        return Use::Ignore;
    }
    let Some(plan) = Plan::read(store, plan) else { return Use::Plan };
    let request = [&name.to_ne_bytes()[..], &stamp.to_ne_bytes(), &plan].concat();
    if folder.has_room_for(GROWTH * plan.len()) {
        let _ = helper.start("snapshot", folder, jdk, &request, Stdio::null()).map(|mut maker| maker.wait());
    }
    open().map_or(Use::Ignore, Use::Restore)
}

/// The stamp of the empty snapshot that stands for an attempt in this hour. One that fails is not made by every run.
fn stamp_of_attempt(stamp: u64) -> u64 {
    mix([stamp, SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() / 3600)])
}

fn has_been_tried(folder: &Folder, name: u64, stamp: u64) -> bool {
    [stamp, stamp_of_attempt(stamp)]
        .into_iter()
        .any(|it| folder.store(name).and_then(|store| Snapshot::open(store, it)).is_some())
}

/// What standard input holds.
struct Request {
    bytes: Vec<u8>,
    name: u64,
    stamp: u64,
    plan: Plan,
}

impl Request {
    fn read() -> Option<Request> {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).ok()?;
        let (name, rest) = bytes.split_first_chunk()?;
        let (stamp, plan) = rest.split_first_chunk()?;
        let (name, stamp, plan) = (u64::from_ne_bytes(*name), u64::from_ne_bytes(*stamp), Plan::decode(plan)?);
        Some(Request { bytes, name, stamp, plan })
    }
}

/// `jvm --cache snapshot`: makes the snapshot, unless another process has begun to.
pub(super) fn make(folder: &Path, java_home: &Path, helper: Helper) -> Option<()> {
    let (Location { folder, .. }, jdk) = helper::begin(folder, java_home)?;
    let request = Request::read()?;
    let replace = |writer: &Writer, journal: &Journal| {
        let _ = writer.remove(request.name);
        writer.merge(journal, None, Ageing::None).ok()
    };
    let mut journal = folder.journal(request.name);
    {
        let writer = folder.writer(Folder::PATIENCE).ok()?;
        if has_been_tried(&folder, request.name, request.stamp) {
            return Some(());
        }
        snapshot::leave_empty(stamp_of_attempt(request.stamp), &mut journal);
        replace(&writer, &journal.take())?;
    }

    let (mut child, twin) = start_twin(|| helper.start("twin", &folder, &jdk, &request.bytes, Stdio::piped()))?;
    let saved = preparing(&request.plan, &jdk)
        .and_then(Capture::make)
        .and_then(|it| it.save(twin, request.stamp, &mut journal));
    end(&mut child);
    let writer = saved.and_then(|()| folder.writer(PATIENCE).ok())?;
    replace(&writer, &journal)?;
    writer.shrink_to(Folder::LIMIT).ok()
}

fn start_twin(start: impl Fn() -> Option<Child>) -> Option<(Child, Twin<ChildStdout>)> {
    for attempt in 1..=MOST_TWINS {
        let mut child = start()?;
        match child.stdout.take().and_then(Twin::new) {
            Some(twin) if twin.is_ideal() || attempt == MOST_TWINS => return Some((child, twin)),
            _ => end(&mut child),
        }
    }
    None
}

fn end(child: &mut Child) {
    let _ = child.kill().and_then(|()| child.wait());
}

/// `jvm --cache twin`: makes the same classes, and writes their memory to standard output.
pub(super) fn make_as_twin(folder: &Path, java_home: &Path) -> Option<()> {
    let (_, jdk) = helper::begin(folder, java_home)?;
    let request = Request::read()?;
    // Standard output would look for the ends of lines.
    let mut output = std::fs::File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().ok()?);
    Capture::make_as_twin(&mut output, preparing(&request.plan, &jdk)?)?;
    output.flush().ok()
}

/// Assembles a VM that has no options, and gives the rest of the work.
fn preparing<'a>(plan: &'a Plan, jdk: &Jdk) -> Option<impl FnOnce() -> Option<Prepared> + use<'a>> {
    let parts = crate::assemble::assemble(helper::plain_options(jdk)?, jdk).ok().filter(|_| has_usual_image(jdk))?;
    Some(move || {
        library::create_inert(parts).ok()?;
        snapshot::prepare(plan, jvm_interp::prepare)
    })
}

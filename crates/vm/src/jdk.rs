//! Finding the JDK whose class library the VM runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jvm_classfile::{ClassFile, mutf8};
use jvm_loader::{Bytes, Source};
use jvm_runtime::base::{RELEASES, Release, image};

use crate::failure::Failure;

const HOW_TO_INSTALL: &str = "Install one, then point JAVA_HOME or --java-home at it:
  Debian, Ubuntu   sudo apt install openjdk-17-jdk-headless
  Fedora, RHEL     sudo dnf install java-17-openjdk-devel
  Elsewhere        https://adoptium.net/temurin/releases/?version=17";

/// Where Linux distributions install JDKs.
const USUAL_FOLDER: &str = "/usr/lib/jvm";

#[derive(Debug)]
pub(crate) struct Jdk {
    /// With symbolic links resolved.
    pub(crate) home: PathBuf,
    pub(crate) release: &'static Release,
    /// Such as `17.0.15`.
    pub(crate) version: String,
    /// With the build, such as `17.0.15+6`.
    pub(crate) full_version: String,
}

impl Jdk {
    /// Takes the first of `--java-home`, the JDK whose `java` this is, `JAVA_HOME` and `java` on `PATH` that is set. If
    /// that one is unfit it is an error, because quietly running on another JDK would surprise.
    pub(crate) fn find(option: Option<&Path>) -> Result<Jdk, Failure> {
        let as_java = jvm_sys::process::started_as().filter(|path| !path.ends_with("jvm"));
        let own = as_java.filter(|_| option.is_none()).and_then(home_of);
        let stands_for_java = as_java.is_some_and(|path| path.ends_with("java"));
        Jdk::search(option.or(own.as_deref()), stands_for_java, |name| std::env::var_os(name)).map_err(|looked| {
            Failure::Launcher(format!(
                "Error: jvm needs the class library of JDK {}, and found none.\n{looked}\n{HOW_TO_INSTALL}",
                supported()
            ))
        })
    }

    /// The error tells where it looked.
    fn search(
        option: Option<&Path>,
        mut stands_for_java: bool,
        variable: impl Fn(&str) -> Option<OsString>,
    ) -> Result<Jdk, String> {
        if let Some(home) = option {
            return Jdk::open(home).map_err(|why| format!("  --java-home      {why}"));
        }
        let no_option = "  --java-home      not given";
        // A script may have derived the variable from a link to this program.
        let is_derived =
            |home: &Path| !is_home(home) && ["bin/java", "bin/jvm"].iter().any(|it| is_this_vm(&home.join(it)));
        if let Some(home) = variable("JAVA_HOME").filter(|home| !home.is_empty() && !is_derived(home.as_ref())) {
            return Jdk::open(home.as_ref()).map_err(|why| format!("{no_option}\n  JAVA_HOME        {why}"));
        }
        let path = variable("PATH").unwrap_or_default();
        let on_path =
            |name| std::env::split_paths(&path).map(move |folder| folder.join(name)).filter(|it| it.is_file());
        let home = on_path("java").find_map(|java| match home_of(&java) {
            None if is_this_vm(&java) => {
                stands_for_java = true;
                None
            }
            home => home.or_else(|| Some(java.canonicalize().ok()?.ancestors().nth(2)?.into())),
        });
        let installed = || {
            let folders = std::fs::read_dir(USUAL_FOLDER).into_iter().flatten().flatten().map(|entry| entry.path());
            let newest =
                || folders.flat_map(|home| Jdk::open(&home)).max_by_key(|it| (it.release.feature, it.home.clone()));
            on_path("javac").find_map(|javac| Jdk::open(&home_of(&javac)?).ok()).or_else(newest)
        };
        let found = match home {
            Some(home) => Jdk::at(home),
            None if stands_for_java => {
                installed().ok_or(format!("leads to this program, and {USUAL_FOLDER} has no JDK"))
            }
            None => Err(format!("not found in {}", path.display())),
        };
        found.map_err(|why| format!("{no_option}\n  JAVA_HOME        not set\n  java on PATH     {why}"))
    }

    fn open(home: &Path) -> Result<Jdk, String> {
        Jdk::at(home.canonicalize().map_err(|error| format!("{}: {error}", home.display()))?)
    }

    fn at(home: PathBuf) -> Result<Jdk, String> {
        if let Some(runtime) = [home.join("jre"), home.clone()].into_iter().find(|it| it.join("lib/rt.jar").is_file()) {
            return Jdk::of_jars(runtime);
        }
        let release = std::fs::read(home.join("release")).unwrap_or_default();
        let release = String::from_utf8_lossy(&release);
        let value = |key| release.lines().find_map(|line| Some(line.strip_prefix(key)?.trim().trim_matches('"')));
        match value("JAVA_VERSION=") {
            Some(version) => Jdk::new(home, version, value("JAVA_RUNTIME_VERSION=").unwrap_or(version)),
            None => Jdk::of_image(home),
        }
    }

    /// `jlink` can leave the version out of the release file, and packagers leave out the file. The library knows it.
    fn of_image(home: PathBuf) -> Result<Jdk, String> {
        let versions = || {
            let bytes = Source::image(home.join("lib/modules")).ok()?.find_class(b"java/lang/VersionProps").ok()??;
            let class = ClassFile::parse(bytes).ok()?;
            let constant = |name: &str| {
                let index = class.fields().find(|field| field.name() == name.as_bytes())?.constant_value()?;
                Some(mutf8::to_string_lossy(class.pool().string(index).ok()?).into_owned())
            };
            let version = constant("VERSION_NUMBER")?;
            Some((version.clone(), constant("java_runtime_version").unwrap_or(version)))
        };
        match versions() {
            Some((version, full_version)) => Jdk::new(home, &version, &full_version),
            None => Err(format!("{} is not a JDK: no release file or lib/modules gives its version", home.display())),
        }
    }

    /// Before modules, `java.home` is the folder `jre`, and not every build has a release file.
    fn of_jars(home: PathBuf) -> Result<Jdk, String> {
        let classes = home.join("lib/rt.jar");
        let failure = |why: &dyn std::fmt::Display| format!("{}: {why}", classes.display());
        let jar = Source::jar(&classes).map_err(|error| failure(&error))?;
        let manifest = jar.find_resource("META-INF/MANIFEST.MF").map_err(|error| failure(&error))?.unwrap_or_default();
        let mut lines = manifest.split(|&byte| byte == b'\n');
        let version = lines.find_map(|line| line.strip_prefix(b"Implementation-Version:"));
        let version = String::from_utf8_lossy(version.ok_or_else(|| failure(&"its manifest names no version"))?);
        Jdk::new(home, version.trim(), version.trim())
    }

    fn new(home: PathBuf, version: &str, full_version: &str) -> Result<Jdk, String> {
        let feature = version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next();
        match feature.and_then(|feature| Release::with_feature(feature.parse().ok()?)) {
            Some(release) => Ok(Jdk { home, release, version: version.into(), full_version: full_version.into() }),
            None => Err(format!("{} is JDK {version}, which is not supported", home.display())),
        }
    }

    /// The options that `jlink --add-options` has stored. An unreadable image has none, and fails when a VM takes it.
    pub(crate) fn stored_options(&self) -> Bytes {
        let options = |image: Source| image.find_resource("java.base/jdk/internal/vm/options").ok()?;
        self.image().ok().and_then(options).unwrap_or_default()
    }

    pub(crate) fn image(&self) -> Result<Source, String> {
        let path = self.home.join("lib/modules");
        let source =
            image::map(&path).and_then(|it| Source::image_in_memory(&path.to_string_lossy(), Bytes::from_static(it)));
        source.map_err(|error| format!("{}: {error}", path.display()))
    }

    /// The file that holds its core classes.
    pub(crate) fn classes_file(&self) -> PathBuf {
        self.home.join(if self.release.has_modules { "lib/modules" } else { "lib/rt.jar" })
    }

    /// The folder that holds all of it. Before modules, that is above `java.home` unless it is only a JRE.
    pub(crate) fn top(&self) -> &Path {
        let is_jdk = |top: &&Path| self.home.ends_with("jre") && top.join("bin/java").exists();
        self.home.parent().filter(is_jdk).unwrap_or(&self.home)
    }

    /// The folder of its native libraries.
    pub(crate) fn libraries(&self) -> PathBuf {
        self.home.join(self.release.library_folder)
    }
}

fn is_home(folder: &Path) -> bool {
    ["lib/modules", "lib/rt.jar", "jre/lib/rt.jar"].iter().any(|classes| folder.join(classes).is_file())
}

/// The JDK in whose `bin` the launcher lies, or else the last of the links that lead to it.
fn home_of(launcher: &Path) -> Option<PathBuf> {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let chain: Vec<_> = std::iter::successors(std::path::absolute(launcher).ok(), follow).take(MAX_LINKS).collect();
    let folders =
        chain.iter().rev().filter(|it| !it.ends_with("jvm")).filter_map(|it| it.parent()?.canonicalize().ok());
    folders
        .filter(|bin| bin.ends_with("bin"))
        .filter_map(|bin| bin.parent().map(PathBuf::from))
        .find(|home| is_home(home))
}

fn is_this_vm(program: &Path) -> bool {
    program
        .canonicalize()
        .is_ok_and(|file| file.ends_with("jvm") || std::env::current_exe().is_ok_and(|own| own == file))
}

/// Such as `17, 21 or 25`.
fn supported() -> String {
    let [earlier @ .., last] = RELEASES.map(|release| release.feature.to_string());
    format!("{} or {last}", earlier.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(root: &Path, name: &str, version: &str) -> PathBuf {
        let home = root.canonicalize().unwrap().join(name);
        std::fs::create_dir_all(home.join("bin")).unwrap();
        std::fs::write(home.join("bin/java"), "").unwrap();
        std::fs::write(home.join("release"), format!("JAVA_VERSION_DATE=\"x\"\nJAVA_VERSION=\"{version}\"\n")).unwrap();
        home
    }

    #[test]
    fn the_option_beats_the_variable_which_beats_the_path() {
        let root = tempfile::tempdir().unwrap();
        let [a, b, c] = [("a", "17"), ("b", "17.0.2"), ("茶", "17-ea")].map(|(n, v)| install(root.path(), n, v));
        std::os::unix::fs::symlink(c.join("bin/java"), root.path().join("java")).unwrap();
        let path = std::env::join_paths([Path::new("/absent"), root.path()]).unwrap();
        let both = |name: &str| Some(if name == "PATH" { path.clone() } else { b.clone().into() });
        assert_eq!(Jdk::search(Some(&a), false, both).unwrap().home, a);
        assert_eq!(Jdk::search(None, false, both).unwrap().version, "17.0.2");
        assert_eq!(Jdk::search(None, false, |name| (name == "PATH").then(|| path.clone())).unwrap().home, c);
    }

    #[test]
    fn a_failure_says_where_it_looked() {
        let root = tempfile::tempdir().unwrap();
        for version in ["1.7.0_80", "12.0.2", "170", "22.0.1"] {
            let home = install(root.path(), version, version);
            let looked = Jdk::search(None, false, |_| Some(home.clone().into())).unwrap_err();
            assert!(looked.contains("JAVA_HOME") && looked.contains(&format!("is JDK {version},")), "{looked}");
        }
        assert!(Jdk::search(Some(root.path()), false, |_| None).unwrap_err().contains("is not a JDK"));
        let looked = Jdk::search(None, false, |name| (name == "PATH").then(|| "/absent".into())).unwrap_err();
        assert!(looked.ends_with("not found in /absent"), "{looked}");
    }
}

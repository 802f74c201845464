//! Hashes that whoever chooses the input cannot make collide.

use std::io::{self, Read, Write};

use crate::Folder;

const FILE: &str = "secret.jvmcache-key";

/// A random key, which all runs that use one folder share.
#[derive(Clone, Copy)]
pub struct Secret([u8; blake3::KEY_LEN]);

impl Secret {
    /// Keyed BLAKE3, cut to 64 bits. Without the key, no search for two inputs with one result can be run.
    pub fn hash(&self, bytes: &[u8]) -> u64 {
        u64::from_le_bytes(*blake3::keyed_hash(&self.0, bytes).as_bytes().first_chunk().expect("a hash has 32 bytes"))
    }
}

impl Folder {
    /// The folder's key. One that is missing or damaged is replaced, and the stores that were made with it age away.
    pub fn secret(&self) -> io::Result<Secret> {
        let (path, mut key) = (self.path().join(FILE), [0; blake3::KEY_LEN]);
        let read = |key: &mut [u8]| {
            crate::folder::open_private(&path, false).is_some_and(|it| (&it.0).read_exact(key).is_ok())
        };
        if read(&mut key) {
            return Ok(Secret(key));
        }
        let _turn = self.writer(Folder::PATIENCE)?;
        if !read(&mut key) {
            getrandom::fill(&mut key).map_err(io::Error::other)?;
            let mut draft = tempfile::NamedTempFile::new_in(self.path())?;
            draft.write_all(&key)?;
            draft.persist(&path)?;
        }
        Ok(Secret(key))
    }
}

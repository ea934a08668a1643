use std::fmt;
use std::sync::Arc;

use super::NamedFile;
use crate::{Error, Result};

struct SharedFile(Arc<NamedFile>);

/// A job that is kept as a pattern must not keep the bytes that its copies read.
impl Clone for SharedFile {
    fn clone(&self) -> Self {
        Self(if self.0.outcome().is_some() { self.0.clone() } else { self.0.unread_copy().into() })
    }
}

#[derive(Clone)]
enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Vec(Vec<u8>),
    Arc(Arc<[u8]>),
    File(SharedFile),
    #[cfg(feature = "bytes-1")]
    Shared(bytes::Bytes),
}

/// The bytes of a file: a slice, a `Vec<u8>`, an `Arc<[u8]>`, an [`Encoded`](crate::Encoded) or,
/// with the `bytes-1` feature, `Bytes`.
///
/// The set is closed, because an arbitrary `AsRef<[u8]>` could change after it has been validated.
/// A pipeline and `submit` take no borrowed bytes.
#[derive(Clone)]
pub struct Input<'a>(Bytes<'a>);

impl Input<'_> {
    pub(crate) fn from_file(file: NamedFile) -> Self {
        Self(Bytes::File(SharedFile(file.into())))
    }

    pub(crate) fn file(&self) -> Option<&Arc<NamedFile>> {
        if let Bytes::File(SharedFile(file)) = &self.0 { Some(file) } else { None }
    }

    /// The bytes, or why its file has none.
    pub(crate) fn try_bytes(&self) -> Result<&[u8]> {
        match self.file().map(|file| file.outcome()) {
            Some(Some(Err(error))) => Err(error.clone()),
            Some(None) => Err(Error::internal("a file was not read")),
            _ => Ok(self.as_bytes()),
        }
    }

    /// Those of a file are empty unless it has been read.
    pub(crate) fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Vec(bytes) => bytes,
            Bytes::Arc(bytes) => bytes,
            Bytes::File(SharedFile(file)) => file.bytes(),
            #[cfg(feature = "bytes-1")]
            Bytes::Shared(bytes) => bytes,
        }
    }
}

impl<'a> From<&'a [u8]> for Input<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self(Bytes::Borrowed(bytes))
    }
}

impl<'a, const N: usize> From<&'a [u8; N]> for Input<'a> {
    fn from(bytes: &'a [u8; N]) -> Self {
        Self(Bytes::Borrowed(bytes))
    }
}

impl<'a> From<&'a Vec<u8>> for Input<'a> {
    fn from(bytes: &'a Vec<u8>) -> Self {
        Self(Bytes::Borrowed(bytes))
    }
}

impl From<Vec<u8>> for Input<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Bytes::Vec(bytes))
    }
}

impl From<Arc<[u8]>> for Input<'_> {
    fn from(bytes: Arc<[u8]>) -> Self {
        Self(Bytes::Arc(bytes))
    }
}

#[cfg(feature = "bytes-1")]
impl From<bytes::Bytes> for Input<'_> {
    fn from(bytes: bytes::Bytes) -> Self {
        Self(Bytes::Shared(bytes))
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Input({} bytes)", self.as_bytes().len())
    }
}

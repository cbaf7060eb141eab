//! Makes WASI's standard streams out of plain functions that never have to wait.

use bytes::Bytes;
use mrwasm_model::{MIB, Result};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::cli::{IsTerminal, StdinStream, StdoutStream};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

/// An error stops the guest.
pub(crate) trait Reader: Clone + Send + Sync + 'static {
    /// At least one and at most `most` bytes; `None` at the end.
    fn read(&mut self, most: usize) -> Result<Option<Bytes>>;
}

/// An error stops the guest.
pub(crate) trait Writer: Clone + Send + Sync + 'static {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;
}

/// A guest gets a clone of what is inside each time that it asks for the stream.
#[derive(Clone)]
pub(crate) struct Stream<T>(pub T);

impl<T> IsTerminal for Stream<T> {
    fn is_terminal(&self) -> bool {
        false
    }
}

#[async_trait]
impl<T: Send + 'static> Pollable for Stream<T> {
    async fn ready(&mut self) {}
}

impl<T: Reader> StdinStream for Stream<T> {
    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncRead + Send + Sync> {
        Box::new(tokio::io::empty())
    }
}

impl<T: Reader> InputStream for Stream<T> {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        match size {
            0 => Ok(Bytes::new()),
            _ => self.0.read(size).map_err(stop)?.ok_or(StreamError::Closed),
        }
    }
}

impl<T: Writer> StdoutStream for Stream<T> {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait]
impl<T: Writer> OutputStream for Stream<T> {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.write(&bytes).map_err(stop)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MIB)
    }

    /// The default allocates four futures, which shows in a program that writes line by line.
    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.write(bytes)
    }
}

fn stop(error: mrwasm_model::Error) -> StreamError {
    StreamError::Trap(error.into())
}

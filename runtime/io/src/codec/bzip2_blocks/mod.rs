//! Decodes a bzip2 file's blocks on several threads, each as a stream of its own.

mod pieces;

use std::collections::VecDeque;
use std::io::{self, BufRead, Cursor, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;

use bzip2::bufread::BzDecoder;
use mrwasm_model::MIB;
use parking_lot::Mutex;

use pieces::{MAX_BLOCK_BITS, Piece, Pieces};

/// A block of long runs can come to 45 MB. The rest of one is decoded as it is read.
const DECODED_AHEAD_BYTES: usize = 2 * MIB;
const BLOCKS_AHEAD_PER_THREAD: usize = 3;

type Plain = Box<dyn Read + Send>;
type Order = (Vec<u8>, SyncSender<io::Result<Plain>>);

pub(super) struct ParallelDecoder<R> {
    pieces: Pieces<R>,
    /// Dropping it ends the threads.
    orders: Sender<Order>,
    ahead: VecDeque<(Piece, Receiver<io::Result<Plain>>)>,
    max_ahead: usize,
    plain: Plain,
    /// Of the stream's blocks so far. It shows one that is missing.
    stream_crc: u32,
}

impl<R: BufRead> ParallelDecoder<R> {
    pub(super) fn new(file: R, threads: usize) -> io::Result<Self> {
        let (orders, queue) = mpsc::channel::<Order>();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..threads {
            let queue = queue.clone();
            thread::Builder::new().name("bzip2".into()).spawn(move || {
                for (stream, answer) in std::iter::from_fn(|| queue.lock().recv().ok()) {
                    let _ = answer.send(decode(stream));
                }
            })?;
        }
        Ok(Self {
            pieces: Pieces::new(file),
            orders,
            ahead: VecDeque::new(),
            max_ahead: BLOCKS_AHEAD_PER_THREAD * threads,
            plain: Box::new(io::empty()),
            stream_crc: 0,
        })
    }

    fn next_piece(&mut self) -> io::Result<Option<(Piece, Receiver<io::Result<Plain>>)>> {
        while self.ahead.len() < self.max_ahead
            && let Some(piece) = self.pieces.next()?
        {
            let (answer, decoded) = mpsc::sync_channel(1);
            if piece.is_block() {
                let _ = self.orders.send((piece.as_stream(), answer));
            }
            self.ahead.push_back((piece, decoded));
        }
        Ok(self.ahead.pop_front())
    }

    /// `None` at the end of the file.
    fn next_block(&mut self) -> io::Result<Option<Plain>> {
        while let Some((piece, decoded)) = self.next_piece()? {
            if piece.is_block() {
                self.stream_crc = self.stream_crc.rotate_left(1) ^ piece.crc();
                let decoded = decoded.recv().map_err(io::Error::other)?;
                return self.mend(piece, decoded).map(Some);
            }
            piece.check_end()?;
            if std::mem::take(&mut self.stream_crc) != piece.crc() {
                return Err(io::Error::other("a stream's checksum is wrong"));
            }
        }
        Ok(None)
    }

    /// A block that does not decode may have been cut at a mark that was only a likeness.
    fn mend(&mut self, mut block: Piece, mut decoded: io::Result<Plain>) -> io::Result<Plain> {
        const MAX_LIKENESSES: usize = 4;
        if block.is_last {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        for _ in 0..MAX_LIKENESSES {
            if decoded.is_err()
                && block.bits.len < MAX_BLOCK_BITS
                && let Some((next, _)) = self.next_piece()?.filter(|(it, _)| !it.is_last)
            {
                block.bits.append(&next.bits);
                decoded = decode(block.as_stream());
            }
        }
        decoded.map_err(|_| io::Error::other("a block does not decode"))
    }
}

fn decode(stream: Vec<u8>) -> io::Result<Plain> {
    let mut decoder = BzDecoder::new(Cursor::new(stream));
    let mut plain = Vec::with_capacity(MIB);
    let mut start = (&mut decoder).take(DECODED_AHEAD_BYTES as u64);
    Ok(match start.read_to_end(&mut plain)? {
        DECODED_AHEAD_BYTES => Box::new(Cursor::new(plain).chain(decoder)),
        _ => Box::new(Cursor::new(plain)),
    })
}

impl<R: BufRead> Read for ParallelDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.plain.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            match self.next_block()? {
                Some(plain) => self.plain = plain,
                None => return Ok(0),
            }
        }
    }
}

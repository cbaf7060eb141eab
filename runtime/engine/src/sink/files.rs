//! Encodes tasks' rows on their own threads, and writes them in task order.
//!
//! A finished piece waits until those before it are written. Whichever thread brings the next one
//! writes it and any that follow, while the others go on to new tasks.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use mrwasm_io::Segment;
use mrwasm_model::{Batch, Budget, MIB, Reclaim, Reservation, Result};
use mrwasm_shuffle::{Scratch, Spool, SpoolWriter};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::parts::PartFiles;
use super::{Destination, Encoders, Piece, Sink};
use crate::job::Job;
use crate::report::JobReport;

/// More than this of one task's output waits on disk.
const MAX_PIECE_BYTES: usize = 128 * MIB;

/// What a batch could come to at worst. It seldom comes near, and the budget is checked after each.
const MAX_RENDERED_AT_ONCE: usize = 8 * MIB;

pub(crate) struct FileSink {
    encoders: Encoders,
    piece_limit: usize,
    /// How many pieces may wait on a slow writer before tasks do.
    max_waiting: usize,
    budget: Arc<Budget>,
    scratch: Arc<Scratch>,
    queue: Mutex<Queue>,
    piece_written: Condvar,
}

struct Queue {
    /// `None` while a thread is writing to them.
    files: Option<PartFiles>,
    next_task: usize,
    waiting: BTreeMap<usize, Encoded>,
    /// Written pieces, whose buffers are already paged in.
    spare: Vec<Encoded>,
    rows_written: u64,
}

/// One task's output.
struct Encoded {
    part: u16,
    rows: u64,
    /// By subfolder. These bytes come before those in memory.
    on_disk: Vec<(String, Spool)>,
    in_memory: BTreeMap<String, Segment>,
    bytes_in_memory: usize,
    reservation: Reservation,
}

impl FileSink {
    pub(crate) fn new(job: &Job<'_>, encoders: Encoders, destination: Destination) -> Arc<Self> {
        let resources = job.resources;
        let sink = Arc::new(Self {
            encoders,
            piece_limit: MAX_PIECE_BYTES.min(job.memory_per_thread() / 4),
            max_waiting: resources.threads,
            budget: resources.budget.clone(),
            scratch: resources.scratch.clone(),
            queue: Mutex::new(Queue {
                files: Some(PartFiles::new(destination, job)),
                next_task: 0,
                waiting: BTreeMap::new(),
                spare: Vec::new(),
                rows_written: 0,
            }),
            piece_written: Condvar::new(),
        });
        sink.budget
            .register(Arc::downgrade(&sink) as Weak<dyn Reclaim>);
        sink
    }

    /// Ends every file, and reports the rows and bytes in them.
    pub(crate) fn finish(&self, report: &mut JobReport) -> Result<Destination> {
        let mut queue = self.queue.lock();
        queue.spare.clear();
        let files = queue.files.take().expect("every task has ended");
        report.output_rows = queue.rows_written;
        drop(queue);
        let destination;
        (destination, report.output_bytes) = files.finish(&self.encoders)?;
        Ok(destination)
    }

    fn publish(&self, task: usize, piece: Encoded) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.waiting.insert(task, piece);
        let Some(mut files) = queue.files.take() else {
            self.piece_written.wait_while(&mut queue, |queue| {
                queue.files.is_none() && queue.waiting.len() > self.max_waiting
            });
            return Ok(());
        };
        let written = self.write_ready_pieces(&mut queue, &mut files);
        queue.files = Some(files);
        self.piece_written.notify_all();
        written
    }

    fn write_ready_pieces(
        &self,
        queue: &mut MutexGuard<'_, Queue>,
        files: &mut PartFiles,
    ) -> Result<()> {
        loop {
            let next_task = queue.next_task;
            let Some(mut piece) = queue.waiting.remove(&next_task) else {
                return Ok(());
            };
            self.piece_written.notify_one();
            MutexGuard::unlocked(queue, || piece.drain(files, &self.encoders))?;
            queue.next_task += 1;
            queue.rows_written += std::mem::take(&mut piece.rows);
            if queue.spare.len() < self.max_waiting {
                queue.spare.push(piece);
            }
        }
    }
}

impl Encoded {
    fn add(&mut self, folder: &str, encoders: &Encoders, batch: &Batch) -> Result<()> {
        let segment = self.in_memory.entry(folder.to_string()).or_default();
        let others = self.bytes_in_memory - segment.memory();
        encoders.of(folder).encoder.encode(batch, segment)?;
        self.bytes_in_memory = others + segment.memory();
        self.rows += batch.rows() as u64;
        Ok(())
    }

    fn finish(&mut self, encoders: &Encoders) -> Result<()> {
        for (folder, segment) in &mut self.in_memory {
            encoders.of(folder).encoder.finish(segment)?;
        }
        self.bytes_in_memory = self.in_memory.values().map(Segment::memory).sum();
        Ok(())
    }

    /// One that is finished takes nothing from the budget to do so.
    fn move_to_disk(&mut self, encoders: &Encoders, scratch: &Arc<Scratch>) -> Result<()> {
        for (folder, segment) in &mut self.in_memory {
            encoders.of(folder).encoder.seal(segment)?;
            if !segment.bytes.is_empty() {
                let mut spool = SpoolWriter::new(scratch)?;
                spool.write(&segment.bytes)?;
                self.on_disk.push((folder.clone(), spool.finish()?));
            }
            segment.free_buffers();
        }
        self.bytes_in_memory = 0;
        self.reservation.shrink_to(0);
        Ok(())
    }

    fn drain(&mut self, files: &mut PartFiles, encoders: &Encoders) -> Result<()> {
        for (folder, spool) in self.on_disk.drain(..) {
            spool.drain(|bytes| files.append(encoders, &folder, self.part, bytes))?;
        }
        for (folder, segment) in &mut self.in_memory {
            files.add_segment(encoders, folder, self.part, segment)?;
        }
        self.in_memory.retain(|folder, _| folder.is_empty());
        self.bytes_in_memory = 0;
        Ok(())
    }
}

impl Sink for FileSink {
    fn start_piece(&self, task: usize, part: u16) -> Box<dyn Piece + '_> {
        let spare = self.queue.lock().spare.pop();
        let mut encoded = spare.unwrap_or_else(|| Encoded {
            part,
            rows: 0,
            on_disk: Vec::new(),
            in_memory: BTreeMap::new(),
            bytes_in_memory: 0,
            reservation: self.budget.holder("output"),
        });
        encoded.part = part;
        Box::new(FilePiece {
            sink: self,
            task,
            encoded,
        })
    }

    fn is_stdout(&self) -> bool {
        self.encoders.is_stdout()
    }
}

impl Reclaim for FileSink {
    fn reclaim(&self) -> Result<bool> {
        let mut queue = self.queue.lock();
        if queue.spare.pop().is_some() {
            return Ok(true);
        }
        let mut latest_first = queue.waiting.values_mut().rev();
        match latest_first.find(|piece| piece.reservation.bytes() > 0) {
            Some(piece) => piece
                .move_to_disk(&self.encoders, &self.scratch)
                .map(|()| true),
            None => Ok(false),
        }
    }
}

struct FilePiece<'a> {
    sink: &'a FileSink,
    task: usize,
    encoded: Encoded,
}

impl Piece for FilePiece<'_> {
    fn write(&mut self, output: Option<usize>, batch: &Batch) -> Result<()> {
        let (sink, encoders) = (self.sink, &self.sink.encoders);
        let encoding = encoders.get(output);
        let at_most = encoding.encoder.bytes_at_most(batch);
        let beyond_allowance = at_most.saturating_sub(MAX_RENDERED_AT_ONCE);
        if beyond_allowance > 0 && batch.rows() > 1 {
            let half = batch.rows() / 2;
            self.write(output, &batch.select(0..half))?;
            return self.write(output, &batch.select(half..batch.rows()));
        }
        let _reservation = sink
            .budget
            .reserve("a long row of output", beyond_allowance)?;
        match encoders.splitter.as_ref().filter(|_| output.is_none()) {
            None => self.add(&encoding.folder, batch),
            Some(splitter) => {
                let folders = splitter.split(batch)?;
                folders
                    .iter()
                    .try_for_each(|(folder, rows)| self.add(folder, rows))
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.encoded.finish(&self.sink.encoders)
    }

    fn publish(self: Box<Self>) -> Result<()> {
        self.sink.publish(self.task, self.encoded)
    }
}

impl FilePiece<'_> {
    fn add(&mut self, folder: &str, batch: &Batch) -> Result<()> {
        let (sink, piece) = (self.sink, &mut self.encoded);
        piece.add(folder, &sink.encoders, batch)?;
        let unreserved = piece
            .bytes_in_memory
            .saturating_sub(piece.reservation.bytes());
        let fits = piece.bytes_in_memory <= sink.piece_limit
            && (unreserved == 0 || piece.reservation.try_grow(unreserved));
        if !fits {
            piece.move_to_disk(&sink.encoders, &sink.scratch)?;
        }
        Ok(())
    }
}

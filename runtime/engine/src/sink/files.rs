//! Renders tasks' rows on their own threads, and writes them in task order.
//!
//! A finished piece waits until those before it are written. Whichever thread brings the next one
//! writes it and any that follow, while the others go on to new tasks.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use mrwasm_io::{FolderSplitter, Renderer};
use mrwasm_model::{Batch, Budget, MIB, OutputSpec, Reclaim, Reservation, Result};
use mrwasm_shuffle::{Scratch, Spool, SpoolWriter};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Destination, Piece, Sink};
use crate::plan::PlannedStep;
use crate::resources::Resources;

/// More than this of one task's output waits on disk.
const MAX_PIECE_BYTES: usize = 128 * MIB;

/// What a batch could come to at worst. It seldom comes near, and the budget is checked after each.
const MAX_RENDERED_AT_ONCE: usize = 8 * MIB;

pub(crate) struct FileSink {
    main: Renderer,
    named: Vec<(String, Renderer)>,
    splitter: Option<FolderSplitter>,
    is_stdout: bool,
    reduced: bool,
    parts: u16,
    piece_limit: usize,
    /// How many pieces may wait on a slow writer before tasks do.
    max_waiting: usize,
    budget: Arc<Budget>,
    scratch: Arc<Scratch>,
    queue: Mutex<Queue>,
    piece_written: Condvar,
}

struct Queue {
    /// `None` while a thread is writing to it.
    destination: Option<Destination>,
    next_task: usize,
    waiting: BTreeMap<usize, Rendered>,
    /// Written pieces, whose buffers are already paged in.
    spare: Vec<Rendered>,
    rows_written: u64,
    bytes_written: u64,
}

/// One task's output.
struct Rendered {
    part: u16,
    rows: u64,
    /// By subfolder. These bytes come before those in memory.
    on_disk: Vec<(String, Spool)>,
    in_memory: BTreeMap<String, Vec<u8>>,
    bytes_in_memory: usize,
    reservation: Reservation,
}

impl FileSink {
    /// `memory` is what each thread's piece may take.
    pub(crate) fn new(
        step: &PlannedStep,
        output: &OutputSpec,
        destination: Destination,
        resources: &Resources,
        memory: usize,
    ) -> Result<Arc<Self>> {
        let fields = step.output_fields();
        let named = step.named_outputs().iter();
        let splitter = output
            .folder_by
            .as_ref()
            .map(|it| FolderSplitter::new(it, &fields));
        let sink = Arc::new(Self {
            main: Renderer::new(output.format, &fields),
            named: named
                .map(|it| (it.name.clone(), Renderer::new(output.format, &it.fields)))
                .collect(),
            splitter: splitter.transpose()?,
            is_stdout: output.folder.is_none(),
            reduced: step.shuffle.is_some(),
            parts: step.parts,
            piece_limit: memory.min(MAX_PIECE_BYTES),
            max_waiting: resources.threads,
            budget: resources.budget.clone(),
            scratch: resources.scratch.clone(),
            queue: Mutex::new(Queue {
                destination: Some(destination),
                next_task: 0,
                waiting: BTreeMap::new(),
                spare: Vec::new(),
                rows_written: 0,
                bytes_written: 0,
            }),
            piece_written: Condvar::new(),
        });
        sink.budget
            .register(Arc::downgrade(&sink) as Weak<dyn Reclaim>);
        Ok(sink)
    }

    /// Adds the part files that got no rows. Returns the destination, and the rows and bytes in it.
    pub(crate) fn finish(&self) -> Result<(Destination, u64, u64)> {
        let mut queue = self.queue.lock();
        queue.spare.clear();
        let mut destination = queue.destination.take().expect("every task has ended");
        let main = self.splitter.is_none().then_some("");
        for folder in self.named.iter().map(|(name, _)| name.as_str()).chain(main) {
            for part in 0..self.parts {
                destination.append(folder, self.reduced, part, &[])?;
            }
        }
        Ok((destination, queue.rows_written, queue.bytes_written))
    }

    fn publish(&self, task: usize, piece: Rendered) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.waiting.insert(task, piece);
        let Some(mut destination) = queue.destination.take() else {
            self.piece_written.wait_while(&mut queue, |queue| {
                queue.destination.is_none() && queue.waiting.len() > self.max_waiting
            });
            return Ok(());
        };
        let written = self.write_ready_pieces(&mut queue, &mut destination);
        queue.destination = Some(destination);
        self.piece_written.notify_all();
        written
    }

    fn write_ready_pieces(
        &self,
        queue: &mut MutexGuard<'_, Queue>,
        destination: &mut Destination,
    ) -> Result<()> {
        loop {
            let next_task = queue.next_task;
            let Some(mut piece) = queue.waiting.remove(&next_task) else {
                return Ok(());
            };
            self.piece_written.notify_one();
            let bytes = MutexGuard::unlocked(queue, || piece.drain(destination, self.reduced))?;
            queue.next_task += 1;
            queue.bytes_written += bytes;
            queue.rows_written += std::mem::take(&mut piece.rows);
            if queue.spare.len() < self.max_waiting {
                queue.spare.push(piece);
            }
        }
    }
}

impl Rendered {
    fn add(&mut self, folder: &str, renderer: &Renderer, batch: &Batch) -> Result<()> {
        let buffer = self.in_memory.entry(folder.to_string()).or_default();
        let before = buffer.len();
        renderer.render(batch, buffer)?;
        self.bytes_in_memory += buffer.len() - before;
        self.rows += batch.rows() as u64;
        Ok(())
    }

    fn move_to_disk(&mut self, scratch: &Arc<Scratch>) -> Result<()> {
        while let Some(entry) = self.in_memory.first_entry() {
            let mut spool = SpoolWriter::new(scratch)?;
            spool.write(entry.get())?;
            let spool = spool.finish()?;
            self.on_disk.push((entry.remove_entry().0, spool));
        }
        self.bytes_in_memory = 0;
        self.reservation.shrink_to(0);
        Ok(())
    }

    /// Writes everything, and returns how much that was.
    fn drain(&mut self, destination: &mut Destination, reduced: bool) -> Result<u64> {
        let mut total = 0;
        let mut append = |folder: &str, bytes: &[u8]| {
            total += bytes.len() as u64;
            match bytes {
                [] => Ok(()),
                _ => destination.append(folder, reduced, self.part, bytes),
            }
        };
        for (folder, spool) in self.on_disk.drain(..) {
            spool.drain(|bytes| append(&folder, bytes))?;
        }
        for (folder, bytes) in &mut self.in_memory {
            append(folder, bytes)?;
            bytes.clear();
        }
        self.in_memory.retain(|folder, _| folder.is_empty());
        self.bytes_in_memory = 0;
        Ok(total)
    }
}

impl Sink for FileSink {
    fn start_piece(&self, task: usize, part: u16) -> Box<dyn Piece + '_> {
        let spare = self.queue.lock().spare.pop();
        let mut rendered = spare.unwrap_or_else(|| Rendered {
            part,
            rows: 0,
            on_disk: Vec::new(),
            in_memory: BTreeMap::new(),
            bytes_in_memory: 0,
            reservation: self.budget.holder("output"),
        });
        rendered.part = part;
        Box::new(FilePiece {
            sink: self,
            task,
            rendered,
        })
    }

    fn is_stdout(&self) -> bool {
        self.is_stdout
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
            Some(piece) => piece.move_to_disk(&self.scratch).map(|()| true),
            None => Ok(false),
        }
    }
}

struct FilePiece<'a> {
    sink: &'a FileSink,
    task: usize,
    rendered: Rendered,
}

impl Piece for FilePiece<'_> {
    fn write(&mut self, output: Option<usize>, batch: &Batch) -> Result<()> {
        let sink = self.sink;
        let renderer = output.map_or(&sink.main, |index| &sink.named[index].1);
        let beyond_allowance = renderer
            .bytes_at_most(batch)
            .saturating_sub(MAX_RENDERED_AT_ONCE);
        if beyond_allowance > 0 && batch.rows() > 1 {
            let half = batch.rows() / 2;
            self.write(output, &batch.select(0..half))?;
            return self.write(output, &batch.select(half..batch.rows()));
        }
        let _reservation = sink
            .budget
            .reserve("a long row of output", beyond_allowance)?;
        let piece = &mut self.rendered;
        match (output.map(|index| &sink.named[index]), &sink.splitter) {
            (Some((name, renderer)), _) => piece.add(name, renderer, batch)?,
            (None, None) => piece.add("", &sink.main, batch)?,
            (None, Some(splitter)) => {
                for (folder, rows) in splitter.split(batch)? {
                    piece.add(&folder, &sink.main, &rows)?;
                }
            }
        }
        let unreserved = piece
            .bytes_in_memory
            .saturating_sub(piece.reservation.bytes());
        let fits = piece.bytes_in_memory <= sink.piece_limit
            && (unreserved == 0 || piece.reservation.try_grow(unreserved));
        if fits {
            Ok(())
        } else {
            piece.move_to_disk(&sink.scratch)
        }
    }

    fn publish(self: Box<Self>) -> Result<()> {
        self.sink.publish(self.task, self.rendered)
    }
}

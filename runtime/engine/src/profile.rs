use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use fxprof_processed_profile::{
    CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, ProcessHandle, SamplingInterval,
    ThreadHandle, Timestamp,
};
use mrwasm_model::{IoContext, Result};
use mrwasm_sandbox::TICK;

/// Samples of guests' stacks in the Firefox profiler's format, with a track for each worker.
pub(crate) struct Profile {
    profile: fxprof_processed_profile::Profile,
    process: ProcessHandle,
    tracks: HashMap<String, ThreadHandle>,
    started: Instant,
}

impl Profile {
    pub(crate) fn new(job: &str) -> Self {
        let (now, interval) = (SystemTime::now().into(), SamplingInterval::from(TICK));
        let mut profile = fxprof_processed_profile::Profile::new(job, now, interval);
        profile.set_symbolicated(true);
        Self {
            process: profile.add_process(job, 1, timestamp(Duration::ZERO)),
            profile,
            tracks: HashMap::new(),
            started: Instant::now(),
        }
    }

    /// Adds a sample to the calling thread's track.
    pub(crate) fn add(&mut self, calls: Vec<String>) {
        let track = self.track(std::thread::current().name().unwrap_or("guest"));
        let frame = |function: &String| FrameInfo {
            frame: Frame::Label(self.profile.intern_string(function)),
            category_pair: CategoryHandle::OTHER.into(),
            flags: FrameFlags::empty(),
        };
        let frames: Vec<_> = calls.iter().map(frame).collect();
        let stack = self.profile.intern_stack_frames(track, frames.into_iter());
        let time = timestamp(self.started.elapsed());
        self.profile
            .add_sample(track, time, stack, CpuDelta::from(TICK), 1);
    }

    fn track(&mut self, name: &str) -> ThreadHandle {
        let number = self.tracks.len() as u32 + 1;
        *self.tracks.entry(name.to_string()).or_insert_with(|| {
            let track =
                self.profile
                    .add_thread(self.process, number, timestamp(Duration::ZERO), false);
            self.profile.set_thread_name(track, name);
            track
        })
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let written = File::create(path).and_then(|file| {
            let mut file = BufWriter::new(file);
            serde_json::to_writer(&mut file, &self.profile)?;
            file.flush()
        });
        written.cannot(|| format!("write the profile {}", path.display()))
    }
}

fn timestamp(since_start: Duration) -> Timestamp {
    Timestamp::from_nanos_since_reference(since_start.as_nanos() as u64)
}

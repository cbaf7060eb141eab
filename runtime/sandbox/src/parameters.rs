use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A job's parameters, each with whether any guest has asked for it.
pub struct Parameters(BTreeMap<String, (String, AtomicBool)>);

impl Parameters {
    pub fn new(values: &BTreeMap<String, String>) -> Self {
        let entry = |(key, value): (&String, &String)| (key.clone(), (value.clone(), false.into()));
        Self(values.iter().map(entry).collect())
    }

    pub(crate) fn get(&self, key: &str) -> Option<String> {
        let (value, was_read) = self.0.get(key)?;
        was_read.store(true, Relaxed);
        Some(value.clone())
    }

    pub(crate) fn all(&self) -> Vec<(String, String)> {
        self.0
            .keys()
            .filter_map(|key| Some((key.clone(), self.get(key)?)))
            .collect()
    }

    pub fn unread(&self) -> Vec<String> {
        let unread = self
            .0
            .iter()
            .filter(|(_, (_, was_read))| !was_read.load(Relaxed));
        unread.map(|(key, _)| key.clone()).collect()
    }
}

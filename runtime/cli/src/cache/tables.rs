//! The cache's answers, for people or as JSON.

use mrwasm_cache::{Directive, EntryInfo, Pool, Residency, Stats};
use mrwasm_model::{Result, Visibility};

use crate::arguments::Json;
use crate::summary::{count, size};
use crate::table::{Row, path, print_aligned};
use crate::terminal::print_json;

impl Row for EntryInfo {
    const HEADINGS: &str = "DIGEST\tKEPT FOR\tSIZE\tFILES\tHITS\tLAST USED\tSOURCE";

    fn cells(&self) -> Vec<String> {
        let kept_for = match self.visibility {
            Some(Visibility::Public) => "(everyone)",
            Some(_) => &self.added_by,
            None => "(a directive)",
        };
        let last_used = if self.is_in_use {
            "in use"
        } else {
            &self.last_used
        };
        let source = self
            .source
            .as_deref()
            .map_or("(since changed)".into(), path);
        vec![
            format!("{:.12}", self.digest),
            kept_for.to_string(),
            size(self.bytes).to_string(),
            self.files.to_string(),
            self.hits.to_string(),
            last_used.to_string(),
            source + if self.is_unpacked { " (unpacked)" } else { "" },
        ]
    }
}

impl Row for Pool {
    const HEADINGS: &str = "NAME\tOWNER\tLISTERS\tADDERS\tCACHED\tLIMIT\tMAX TTL";

    fn cells(&self) -> Vec<String> {
        let users = |users: &[String]| match users {
            [] => "-".to_string(),
            _ => users.join(","),
        };
        let max_ttl = self.max_ttl().map(humantime::format_duration);
        vec![
            self.name.clone(),
            self.owner.clone(),
            users(&self.listers),
            users(&self.adders),
            size(self.bytes_cached).to_string(),
            self.max_bytes
                .map_or("none".into(), |it| size(it).to_string()),
            max_ttl.map_or("never".into(), |it| it.to_string()),
        ]
    }
}

impl Row for Directive {
    const HEADINGS: &str = "ID\tPOOL\tEXPIRES\tBYTES CACHED\tFILES CACHED\tPATH";

    fn cells(&self) -> Vec<String> {
        let problem = self.problem.as_ref().map(|it| format!(" ({})", path(it)));
        let expires = self.expires.as_deref().unwrap_or("never");
        vec![
            self.id.to_string(),
            self.pool.clone(),
            if self.is_expired { "expired" } else { expires }.to_string(),
            format!("{} of {}", size(self.bytes_cached), size(self.bytes_needed)),
            format!("{} of {}", self.files_cached, self.files_needed),
            path(&self.path) + &problem.unwrap_or_default(),
        ]
    }
}

pub(super) fn print_stats(stats: &Stats, flags: Json) -> Result<()> {
    if flags.json {
        return print_json(stats);
    }
    let amount = |bytes, entries| format!("{} in {}", size(bytes), count(entries, "entry"));
    let lines = [
        ("folder", path(&stats.folder)),
        ("side files", amount(stats.bytes, stats.entries)),
        (
            "their limit",
            amount(stats.limits.bytes, stats.limits.entries),
        ),
        (
            "directives",
            amount(stats.directive_bytes, stats.directive_entries),
        ),
        ("hits", stats.hits.to_string()),
        ("fetches", stats.fetches.to_string()),
        ("evictions", stats.evictions.to_string()),
    ];
    print_aligned(lines.iter().map(|(name, value)| format!("{name}\t{value}")))
}

pub(super) fn residency(state: &Residency) -> String {
    let warnings = state.warnings.iter().map(|why| format!("\nwarning: {why}"));
    format!(
        "{} of {} locked in memory ({} of {}){}",
        indicatif::HumanCount(state.files_locked),
        count(state.files_cached, "file"),
        size(state.bytes_locked),
        size(state.bytes_cached),
        warnings.collect::<String>()
    )
}

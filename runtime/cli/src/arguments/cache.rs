//! The commands and flags of `mrwasm cache`.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::{Args, Subcommand};
use mrwasm_cache::PoolChange;
use mrwasm_model::Size;

use super::Json;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List your entries and the public ones, last used first
    #[command(after_help = "Example:\n  mrwasm cache list --json")]
    List(Json),
    /// Show the cache's size, limits and counts
    #[command(after_help = "Example:\n  mrwasm cache stats")]
    Stats(Json),
    /// Remove your side files' copies, except those in use
    #[command(after_help = "Example:\n  mrwasm cache clear")]
    Clear,
    /// Show or set how much side files may take
    #[command(after_help = "Example:\n  mrwasm cache limits --size 50G")]
    Limits {
        /// For all of them together, and for any one
        #[arg(long, value_name = "SIZE")]
        size: Option<Size>,
        /// How many are kept
        #[arg(long, value_name = "N")]
        entries: Option<u64>,
    },
    /// Manage pools, which say who may add directives, and for how much
    #[command(subcommand, alias = "pools")]
    #[command(after_help = "Example:\n  mrwasm cache pool add reports --owner etl --limit 20G")]
    Pool(PoolCommand),
    /// Manage directives, which keep inputs in the cache
    #[command(subcommand, alias = "directives")]
    #[command(after_help = "Example:\n  mrwasm cache directive add /mnt/share/logs --ttl 2d")]
    Directive(DirectiveCommand),
    /// Keep directives' files up to date and locked in memory, until stopped
    #[command(after_help = "Example:\n  mrwasm cache hold --memory 4G")]
    Hold {
        /// The most to lock
        #[arg(long, value_name = "SIZE")]
        memory: Size,
        /// How often to look for changes
        #[arg(long, value_name = "TIME", default_value = "30s")]
        every: humantime::Duration,
    },
}

#[derive(Subcommand)]
pub(crate) enum PoolCommand {
    /// Add a pool
    #[command(after_help = "Example:\n  mrwasm cache pool add reports --adders '*' --max-ttl 7d")]
    Add(PoolSettings),
    /// Change the settings that are given, and keep the others
    #[command(after_help = "Example:\n  mrwasm cache pool modify reports --limit none")]
    Modify(PoolSettings),
    /// Remove a pool and its directives
    #[command(after_help = "Example:\n  mrwasm cache pool remove reports")]
    Remove { name: String },
    /// List the pools that you may see
    #[command(after_help = "Example:\n  mrwasm cache pool list")]
    List(Json),
}

#[derive(Args)]
pub(crate) struct PoolSettings {
    pub name: String,
    /// Who may add, remove and list its directives [default: admin]
    #[arg(long, value_name = "USER")]
    owner: Option<String>,
    /// Who else may list them; * is everyone, and '' nobody
    #[arg(long, value_name = "USER,...")]
    listers: Option<String>,
    /// Who else may add, remove and list them
    #[arg(long, value_name = "USER,...")]
    adders: Option<String>,
    /// The most that its directives may keep, or none
    #[arg(long, value_name = "SIZE")]
    limit: Option<Bound<Size>>,
    /// The longest that a directive may last, or never
    #[arg(long, value_name = "TIME")]
    max_ttl: Option<Bound<humantime::Duration>>,
}

#[derive(Subcommand)]
pub(crate) enum DirectiveCommand {
    /// Copy a file or folder into the cache, keep it there, and print the directive's id
    #[command(after_help = "Example:\n  mrwasm cache directive add /mnt/share/logs --ttl 2d")]
    Add {
        path: PathBuf,
        /// The pool that it counts against
        #[arg(long, value_name = "NAME", default_value = "default")]
        pool: String,
        /// How long it lasts, or never [default: as long as the pool allows]
        #[arg(long, value_name = "TIME")]
        ttl: Option<Bound<humantime::Duration>>,
        /// Go past the pool's limit of bytes
        #[arg(long)]
        force: bool,
    },
    /// Remove a directive by its id, or all that have a path
    #[command(after_help = "Example:\n  mrwasm cache directive remove --path /mnt/share/logs")]
    Remove {
        #[arg(required_unless_present = "path", conflicts_with = "path")]
        id: Option<i64>,
        /// In place of an id
        #[arg(long)]
        path: Option<PathBuf>,
    },
    /// List directives, with what each needs and what is cached
    #[command(after_help = "Example:\n  mrwasm cache directive list --pool reports")]
    List {
        /// Only those with this path
        #[arg(long)]
        path: Option<PathBuf>,
        /// Only those in this pool
        #[arg(long, value_name = "NAME")]
        pool: Option<String>,
        #[command(flatten)]
        json: Json,
    },
}

/// A limit, or the word for having none.
#[derive(Clone, Copy)]
pub(crate) struct Bound<T>(Option<T>);

impl<T: FromStr> FromStr for Bound<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        match text {
            "none" | "never" | "unlimited" => Ok(Self(None)),
            _ => Ok(Self(Some(text.parse()?))),
        }
    }
}

impl Bound<humantime::Duration> {
    pub(crate) fn duration(self) -> Option<Duration> {
        self.0.map(Duration::from)
    }
}

impl PoolSettings {
    pub(crate) fn change(&self) -> PoolChange {
        let users = |list: &String| {
            list.split_terminator(',')
                .map(|it| it.trim().into())
                .collect()
        };
        PoolChange {
            owner: self.owner.clone(),
            listers: self.listers.as_ref().map(users),
            adders: self.adders.as_ref().map(users),
            max_bytes: self.limit.map(|limit| limit.0.map(|it| it.0 as u64)),
            max_ttl: self.max_ttl.map(Bound::duration),
        }
    }
}

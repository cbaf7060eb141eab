//! What a job says about itself. `wit/plan.wit` documents each field.

use std::fmt;

use serde::Serialize;

use crate::Field;

#[derive(Debug, Clone, Serialize)]
pub struct Step {
    pub name: String,
    pub mappers: Vec<MapperRole>,
    pub shuffle: Option<Shuffle>,
    pub combiner: Option<Role>,
    pub reducer: Option<Role>,
    pub partitioner: Option<PartitionerRole>,
}

#[derive(Debug, Clone, Serialize)]
pub struct PartitionerRole {
    pub takes: Vec<Field>,
    pub wants_strings: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct MapperRole {
    pub input: Option<String>,
    #[serde(flatten)]
    pub role: Role,
}

#[derive(Debug, Clone, Serialize)]
pub struct Role {
    pub takes: Vec<Field>,
    pub emits: Vec<Field>,
    pub named_outputs: Vec<NamedOutput>,
    pub independent: bool,
    pub wants_strings: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NamedOutput {
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Shuffle {
    pub keys: Vec<Order>,
    pub group_by: usize,
    pub folds: Option<Vec<Fold>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Ascending,
    Descending,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fold {
    Sum,
    Min,
    Max,
    First,
}

impl fmt::Display for Fold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

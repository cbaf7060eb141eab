//! A tree of losers with offset-value codes.
//!
//! Each contender carries the first digit at which its key differs from the key that last beat
//! it. Two codes against the same key order as the keys do, so most matches are one integer
//! comparison, and no shared prefix is read twice.

use std::arch::asm;
use std::hint::select_unpredictable;

use mrwasm_model::{Reservation, Result, Span};

use crate::digit::{DIGIT_BYTES, digit, is_last};
use crate::record::{Record, Records, SAME_KEY};
use crate::run::Cursor;

/// From the top: the complement of the divergence (32 bits), that digit (64), and the cursor (32),
/// which breaks ties by input order. The code for an equal key is zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Contender(u128);

impl Contender {
    const ENDED: Self = Self(u128::MAX);

    #[inline(always)]
    fn new(cursor: usize, key: Span<'_>, divergence: usize) -> Self {
        let code = (!(divergence as u32) as u128) << 96
            | (digit(key, divergence.saturating_sub(1)) as u128) << 32;
        Self(select_unpredictable(divergence == SAME_KEY, 0, code) | cursor as u128)
    }

    #[inline(always)]
    fn cursor(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    fn code(self) -> u128 {
        self.0 >> 32
    }

    #[inline(always)]
    fn divergence(self) -> usize {
        match (self.0 >> 96) as u32 {
            0 => SAME_KEY,
            complement => !complement as usize,
        }
    }

    /// The lesser and the greater, without a branch that would be mispredicted every second time.
    #[inline(always)]
    fn in_order(self, other: Self) -> (Self, Self) {
        let mut mask = ((other < self) as u64).wrapping_neg();
        // SAFETY: it is empty. It only keeps the compiler from seeing a choice and branching on it.
        unsafe {
            asm!("/* {0} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags))
        };
        let swap = (self.0 ^ other.0) & ((mask as u128) << 64 | mask as u128);
        (Self(self.0 ^ swap), Self(other.0 ^ swap))
    }

    fn as_repeat(self) -> Self {
        Self(self.cursor() as u128)
    }
}

pub(super) struct Tournament<'a> {
    cursors: Vec<Cursor<'a>>,
    /// The loser of each match; the children of match `n` are `2n` and `2n + 1`.
    losers: Vec<Contender>,
    winner: Contender,
    _reservation: Reservation,
}

impl<'a> Tournament<'a> {
    /// `reservation` covers the cursors' buffers.
    pub(super) fn new(cursors: Vec<Cursor<'a>>, reservation: Reservation) -> Self {
        let leaves = cursors.len().next_power_of_two();
        let mut winners = vec![Contender::ENDED; 2 * leaves];
        for (index, cursor) in cursors.iter().enumerate() {
            if let Some(record) = cursor.current() {
                winners[leaves + index] = Contender::new(index, record.key, 1);
            }
        }
        let mut losers = vec![Contender::ENDED; leaves];
        for node in (1..leaves).rev() {
            losers[node] = winners[2 * node + 1];
            winners[node] = play(winners[2 * node], &mut losers[node], &cursors);
        }
        Self {
            cursors,
            losers,
            winner: winners[1],
            _reservation: reservation,
        }
    }
}

/// Returns the winner, and leaves the loser in `node` with its code against the winner.
#[inline(always)]
fn play(challenger: Contender, node: &mut Contender, cursors: &[Cursor<'_>]) -> Contender {
    let is_tie = challenger.code() == node.code();
    let (first, second) = challenger.in_order(*node);
    *node = second;
    if !is_tie || first == Contender::ENDED {
        first
    } else if is_last(first.code() as u64) {
        *node = second.as_repeat();
        first
    } else {
        break_tie(first, node, cursors)
    }
}

/// Compares the rest of the keys. `node` holds the contender from the later run.
#[inline(never)]
fn break_tie(first: Contender, node: &mut Contender, cursors: &[Cursor<'_>]) -> Contender {
    let second = *node;
    let key_of = |contender: Contender| {
        let record = cursors[contender.cursor()].current();
        record.expect("a contender has a record").key
    };
    let (first_key, second_key) = (key_of(first), key_of(second));
    let known = first.divergence() * DIGIT_BYTES;
    let shared = known + first_key.skip(known).shared_prefix(second_key.skip(known));
    if shared == first_key.len() && shared == second_key.len() {
        *node = second.as_repeat();
        return first;
    }
    let divergence = shared / DIGIT_BYTES + 1;
    let first_loses = Contender::new(first.cursor(), first_key, divergence);
    let second_loses = Contender::new(second.cursor(), second_key, divergence);
    (_, *node) = first_loses.in_order(second_loses);
    select_unpredictable(node.cursor() == first.cursor(), second, first)
}

impl Records for Tournament<'_> {
    #[inline(always)]
    fn current(&self) -> Option<Record<'_>> {
        let record = self.cursors.get(self.winner.cursor())?.current()?;
        Some(Record {
            divergence: self.winner.divergence(),
            ..record
        })
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        let index = self.winner.cursor();
        let cursor = &mut self.cursors[index];
        cursor.advance()?;
        let mut winner = match cursor.current() {
            // It follows its equal in the earliest run that has the key, so nothing can beat it.
            Some(record) if record.divergence == SAME_KEY => {
                self.winner = self.winner.as_repeat();
                return Ok(());
            }
            Some(record) => Contender::new(index, record.key, record.divergence),
            None => Contender::ENDED,
        };
        let (losers, cursors) = (&mut self.losers[..], &self.cursors[..]);
        let mut node = (losers.len() + index) / 2;
        while node > 0 {
            winner = play(winner, &mut losers[node], cursors);
            node /= 2;
        }
        self.winner = winner;
        Ok(())
    }
}

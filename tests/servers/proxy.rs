//! Stands between mrwasm and a test's server, to count what passes and to cut connections.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Pass,
    /// The server never gets it.
    Drop,
    /// The server gets it, and the client never gets the answer.
    LoseAnswer,
    /// Neither it nor anything after it on that connection gets anywhere, and nobody is told.
    Swallow,
}

pub(crate) struct Proxy {
    /// The server's URL, with this in its place.
    pub url: String,
    bytes_from_server: Arc<AtomicUsize>,
}

impl Proxy {
    /// `judge` is shown each piece that a client sends.
    pub(crate) fn new(url: &str, judge: impl Fn(&str) -> Verdict + Send + Sync + 'static) -> Self {
        let rest = &url[url.find("127.0.0.1:").unwrap()..];
        let server = rest.split('/').next().unwrap().to_string();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            url: url.replace(&server, &listener.local_addr().unwrap().to_string()),
            bytes_from_server: Arc::default(),
        };
        let (judge, count) = (Arc::new(judge), proxy.bytes_from_server.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, judge, count) = (
                    TcpStream::connect(&server).unwrap(),
                    judge.clone(),
                    count.clone(),
                );
                thread::spawn(move || relay(&client, &server, &*judge, &count));
            }
        });
        proxy
    }

    /// Since it was last asked.
    pub(crate) fn bytes_from_server(&self) -> usize {
        self.bytes_from_server.swap(0, SeqCst)
    }
}

fn relay(
    client: &TcpStream,
    server: &TcpStream,
    judge: &dyn Fn(&str) -> Verdict,
    count: &AtomicUsize,
) {
    [client, server]
        .iter()
        .for_each(|it| it.set_nodelay(true).unwrap());
    thread::scope(|scope| {
        scope.spawn(|| {
            pump(server, |bytes| {
                count.fetch_add(bytes.len(), SeqCst);
                (&mut &*client).write_all(bytes).is_ok()
            });
            [client, server]
                .iter()
                .for_each(|it| drop(it.shutdown(Shutdown::Both)));
        });
        let mut verdict = Verdict::Pass;
        pump(client, |bytes| {
            if verdict == Verdict::Pass {
                verdict = judge(&String::from_utf8_lossy(bytes));
            }
            if verdict == Verdict::LoseAnswer {
                let _ = client.shutdown(Shutdown::Both);
            }
            match verdict {
                Verdict::Pass | Verdict::LoseAnswer => (&mut &*server).write_all(bytes).is_ok(),
                Verdict::Drop => false,
                Verdict::Swallow => true,
            }
        });
        // Otherwise the server's answer is what ends it.
        if verdict != Verdict::LoseAnswer {
            let _ = server.shutdown(Shutdown::Both);
        }
    });
}

fn pump(mut from: &TcpStream, mut pass_on: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 1 << 16];
    while from
        .read(&mut buffer)
        .is_ok_and(|len| len > 0 && pass_on(&buffer[..len]))
    {}
}

/// A judge that gives `verdict` on the `nth` piece, from 1, that `matches`. Also returns how many
/// have matched.
pub(crate) fn on_nth(
    nth: usize,
    matches: impl Fn(&str) -> bool + Send + Sync,
    verdict: Verdict,
) -> (impl Fn(&str) -> Verdict + Send + Sync, Arc<AtomicUsize>) {
    let seen = Arc::new(AtomicUsize::new(0));
    let counted = seen.clone();
    let judge = move |text: &str| match matches(text) && counted.fetch_add(1, SeqCst) + 1 == nth {
        true => verdict,
        false => Verdict::Pass,
    };
    (judge, seen)
}

/// It takes connections and never answers. Returns its address.
pub(crate) fn silent_server() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

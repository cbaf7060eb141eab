//! `--archive`.

use std::io::{Cursor, Write};

use tar::EntryType::{self, Block, Char, Fifo, Link, Regular, Symlink};
use zip::write::SimpleFileOptions;

use crate::support::{Place, random_lines};

/// Each entry is a kind, a name, and its content or target. Unlike `tar`, it allows any name.
fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(kind, name, text) in entries {
        let (content, target) = if kind == Regular {
            (text, "")
        } else {
            ("", text)
        };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

/// A name that ends in `@` is a link.
fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default();
    for (name, text) in entries {
        if let Some(name) = name.strip_suffix('@') {
            archive.add_symlink(name, text, options).unwrap();
        } else {
            archive.start_file(name, options).unwrap();
            archive.write_all(text.as_bytes()).unwrap();
        }
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn every_kind_unpacks_into_a_folder_of_its_alias_or_name() {
    let place = Place::new().with_own_cache();
    place.write("d/sub/é.txt", "one");
    place.write("d/b", "");
    place
        .shell("tar cf a.tar -C d .; tar czf a.tar.gz -C d .; cp a.tar.gz A.TGZ")
        .ok();
    let plain = std::fs::read(place.path("a.tar")).unwrap();
    place.write("a.tar.zst", zstd::encode_all(&plain[..], 1).unwrap());
    place.write("a.zip", zip(&[("sub/é.txt", "one"), ("b", "")]));
    place.write("a.jar", zip(&[("sub\\é.txt", "one"), ("./b", "")]));
    for name in ["a.tar", "a.tar.gz", "A.TGZ", "a.tar.zst", "a.zip", "a.jar"] {
        place.write("in", format!("{name}\n/cache/x"));
        assert_eq!(
            place
                .run(&format!("@probe:walk --archive {name} --archive {name}#x"))
                .ok(),
            format!("{name}/b:0 {name}/sub/é.txt:3\n/cache/x/b:0 /cache/x/sub/é.txt:3\n")
        );
    }
}

#[test]
fn links_inside_work_and_the_later_of_two_files_wins() {
    let place = Place::with_input("a/f\na/d/soft\na/hard\nz/link").with_own_cache();
    let entries = [
        (Regular, "f", "old"),
        (Regular, "f", "new"),
        (Symlink, "d/soft", "../f"),
        (Link, "hard", "f"),
    ];
    place.write("a.tar", tar(&entries));
    place.write("z.zip", zip(&[("link@", "f"), ("f", "new")]));
    let read = place.run("@probe:read --archive a.tar#a --archive z.zip#z");
    assert_eq!(read.ok(), "\"new\"\n".repeat(4));
}

#[test]
fn an_entry_that_leaves_its_folder_or_is_a_device_is_refused() {
    let place = Place::with_input("").with_own_cache();
    let absolute = place.path("escaped").display().to_string();
    let tars: [(&[_], _); 13] = [
        (
            &[(Symlink, "d", "."), (Symlink, "l", "d/../1")],
            "\"l\" is a link",
        ),
        (
            &[(Regular, "a/b", "x"), (Regular, "a", "")],
            "\"a\" needs a name",
        ),
        (
            &[(Regular, "../escaped", "x")],
            "\"../escaped\", which leaves",
        ),
        (&[(Regular, "a/../../escaped", "x")], "which leaves"),
        (&[(Regular, absolute.as_str(), "x")], "which leaves"),
        (&[(Symlink, "l", "../..")], "\"l\" is a link"),
        (&[(Symlink, "l", absolute.as_str())], "\"l\" is a link"),
        (&[(Link, "l", "../../index.sqlite")], "\"l\" is a link"),
        (
            &[(Symlink, "a", "."), (Symlink, "b", "a/..")],
            "\"b\" is a link",
        ),
        (
            &[(Symlink, "a", "."), (Symlink, "a/b", "..")],
            "\"a\" needs a name",
        ),
        (&[(Char, "null", "")], "\"null\" is a device"),
        (&[(Block, "disk", "")], "\"disk\" is a device"),
        (&[(Fifo, "pipe", "")], "\"pipe\" is a device"),
    ];
    for (entries, phrase) in tars {
        place.write("a.tar", tar(entries));
        place
            .run("@probe:read --archive a.tar")
            .is_refused(&["archive a.tar", phrase]);
    }
    for name in ["../escaped", "..\\escaped", &absolute, "l@"] {
        place.write("a.zip", zip(&[(name, "../../x")]));
        place
            .run("@probe:read --archive a.zip")
            .is_refused(&["archive a.zip", "le"]);
    }
    assert!(!place.path("escaped").exists());
    assert!(
        place.list("home/files/entries").is_empty() && place.list("home/files/work").is_empty()
    );
}

#[test]
fn a_damaged_archive_is_refused_wherever_it_is_cut() {
    let place = Place::with_input("").with_own_cache();
    let text = random_lines(40);
    let plain = tar(&[(Regular, "a", &text), (Regular, "b", &text)]);
    place.write("whole.tar", &plain);
    place.shell("gzip whole.tar").ok();
    let archives = [
        ("a.zip", zip(&[("a", &text), ("b", &text)])),
        ("a.tar.zst", zstd::encode_all(&plain[..], 1).unwrap()),
        ("a.tgz", std::fs::read(place.path("whole.tar.gz")).unwrap()),
        ("a.tar", plain[..plain.len() - 1020].to_vec()),
    ];
    let between_entries = 512 + 4096;
    for (name, bytes) in archives {
        for len in [
            0,
            100,
            between_entries.min(bytes.len() - 9),
            bytes.len() - 4,
        ] {
            place.write(name, &bytes[..len]);
            let refused = place.run(&format!("@probe:read --archive {name}"));
            refused.is_refused(&[name, "damaged"]);
        }
    }
    let mut flipped = zip(&[("a", &text)]);
    flipped[1000] ^= 1;
    place.write("a.zip", flipped);
    place
        .run("@probe:read --archive a.zip")
        .is_refused(&["damaged"]);
    place
        .run("@probe:read --archive in")
        .is_refused(&["archive in", ".tar.zst"]);
}

#[test]
fn what_unpacks_past_the_limit_is_refused_before_it_is_written() {
    let place = Place::with_input("a/0").with_own_cache();
    let half = "0".repeat(512 << 10);
    place.mrwasm("cache limits --size 1M").ok();
    place.write("fits.zip", zip(&[("0", &half), ("1", &half)]));
    place.run("@probe:read --archive fits.zip#a").ok();

    let names = ["0", "1", "2"];
    place.write("a.zip", zip(&names.map(|name| (name, half.as_str()))));
    let plain = tar(&names.map(|name| (Regular, name, half.as_str())));
    place.write("a.tar.zst", zstd::encode_all(&plain[..], 1).unwrap());
    place.write("large", plain);
    for flag in ["--archive a.zip", "--archive a.tar.zst", "--file large"] {
        // Writing any one of the entries would pass this limit, and fail in another way.
        let line = format!("ulimit -f 900; mrwasm run @probe:read --input in {flag}");
        place
            .shell(&line)
            .is_refused(&["more than the 1 MiB", "cache limits --size"]);
    }
}

#[test]
fn gnu_tars_odd_forms_are_read_right_or_refused() {
    let place = Place::with_input("a").with_own_cache();
    place.shell("mkdir d; truncate -s 1M d/f; ln -s f d/l").ok();
    let walk = |tar: &str| {
        place.shell(&format!("rm -f a.tar; {tar}")).ok();
        place.run("@probe:walk --archive a.tar#a")
    };
    for tar in [
        "tar cf a.tar d ./d/f d/l",
        "tar cf a.tar d; tar rf a.tar d/l",
        "tar cf a.tar --listed-incremental snapshot d",
        "tar cf a.tar --sparse --format gnu d",
    ] {
        assert_eq!(walk(tar).ok(), "a/d/f:1048576 a/d/l:1\n", "{tar}");
    }
    walk("tar cf a.tar --sparse --format pax d").is_refused(&["sparse", "--format=gnu"]);
    let deep = "e/".repeat(101);
    walk(&format!("mkdir -p {deep}; tar cf a.tar e")).is_refused(&["100 deep"]);
}

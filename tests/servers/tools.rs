//! Each codec against its usual tool, and against Hadoop.

use crate::support::{Ended, Place, random_lines, root, sorted};

pub(crate) fn hadoop_fs(place: &Place, arguments: &str) -> Ended {
    let jars = root().join("target/tools/hadoop").display().to_string();
    let java = format!("java -XX:TieredStopAtLevel=1 -cp '{jars}:{jars}/*'");
    place.shell(&format!("{java} org.apache.hadoop.fs.FsShell {arguments}"))
}

/// Half of it compresses well.
fn text() -> String {
    sorted(&(random_lines(15_000) + &"the same line\n".repeat(100_000)))
}

/// Has many members in its first part, and none in its second.
fn write_parts(place: &Place, codec: &str) {
    let flags = format!("--compress {codec} --split-size 400K");
    place
        .run(&format!("@grep -D pattern= -o {codec} {flags}"))
        .ok();
    place
        .run(&format!("@grep -D pattern=^$ -o {codec}-empty {flags}"))
        .ok();
}

#[test]
fn the_usual_tools_read_what_is_written() {
    let place = Place::with_input(text());
    for codec in ["gzip", "bzip2", "zstd", "xz", "lz4-frame"] {
        write_parts(&place, codec);
        let tool = codec.trim_end_matches("-frame");
        assert!(
            place.shell(&format!("{tool} -dc {codec}/part*")).ok() == text(),
            "{codec}"
        );
        assert_eq!(
            place.shell(&format!("{tool} -dc {codec}-empty/part*")).ok(),
            ""
        );
    }
}

#[test]
fn hadoop_reads_what_is_written_in_its_framings() {
    let (place, codecs) = (
        Place::with_input(text()),
        ["gzip", "bzip2", "deflate", "snappy", "lz4"],
    );
    codecs.iter().for_each(|codec| write_parts(&place, codec));
    let parts = codecs
        .map(|it| format!("{it}-empty/part* {it}/part*"))
        .join(" ");
    assert!(hadoop_fs(&place, &format!("-text {parts}")).ok() == text().repeat(codecs.len()));
}

#[test]
fn what_the_usual_tools_write_is_read_whole_or_not_at_all() {
    let place = Place::with_input(text());
    for (tool, suffix) in [
        ("gzip -1", "gz"),
        ("bzip2 -1", "bz2"),
        ("bzip2 -9", "bz2"),
        ("zstd --long=24", "zst"),
        ("pzstd -p2", "zst"),
        ("xz -0 -T2", "xz"),
        ("lz4 -BD -BX --content-size", "lz4"),
        ("lz4 --no-frame-crc", "lz4"),
        ("lzop -1", "lzo"),
        ("lzop -9 --crc32", "lzo"),
    ] {
        let name = format!("twice.{suffix}");
        place
            .shell(&format!("{tool} -c in > once && cat once once > {name}"))
            .ok();
        let run = || {
            place.run(&format!(
                "@grep -D pattern= --input {name} --split-size 64K --threads 3 -o out --overwrite"
            ))
        };
        run().ok();
        assert!(place.parts("out").concat() == text().repeat(2), "{tool}");
        for missing in [1, 4, 1000] {
            place
                .shell(&format!("head -c -{missing} once > {name}"))
                .ok();
            run().fails(&[&name, "cut short"]);
        }
    }
    let mut bytes = std::fs::read(place.path("once")).unwrap();
    bytes[50_000] ^= 1;
    place.write("bad.lzo", bytes);
    place
        .run("@sort --input bad.lzo")
        .fails(&["bad.lzo", "damaged"]);
}

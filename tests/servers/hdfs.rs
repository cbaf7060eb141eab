//! HDFS, as Hadoop's own NameNode and DataNode serve it.

use crate::filing::names;
use crate::proxy::silent_server;
use crate::storing::{self, cat, put, start_waiting};
use crate::support::{Ended, Place, random_lines};
use crate::tools::hadoop_fs;
use crate::{setting, unique_name};

fn cluster() -> (Place, String) {
    (
        Place::new().with_own_cache(),
        format!("{}/{}", setting("TEST_HDFS"), unique_name()),
    )
}

storing::cases!(cluster());

#[test]
fn hadoops_config_files_name_the_cluster_and_hadoop_reads_the_output() {
    let (mut place, root) = cluster();
    let (address, folder) = root["hdfs://".len()..].split_once('/').unwrap();
    let file = |settings: &[(&str, &str)]| {
        let property = |(name, value): &(_, _)| {
            format!("<property><name>{name}</name><value>{value}</value></property>")
        };
        format!(
            "<configuration>{}</configuration>",
            settings.iter().map(property).collect::<String>()
        )
    };
    place.write(
        "conf/core-site.xml",
        file(&[("fs.defaultFS", "hdfs://ours")]),
    );
    let nodes = [
        ("dfs.ha.namenodes.ours", "one"),
        ("dfs.namenode.rpc-address.ours.one", address),
    ];
    place.write("conf/hdfs-site.xml", file(&nodes));
    place
        .mrwasm("fs ls hdfs:///")
        .is_refused(&["HADOOP_CONF_DIR"]);
    place.set("HADOOP_CONF_DIR", "conf");

    place.write("in", "b a b");
    hadoop_fs(&place, &format!("-put in {root}-in")).ok();
    place
        .run(&format!(
            "@wordcount --input hdfs:///{folder}-in -o hdfs://ours/{folder}/out"
        ))
        .ok();
    assert_eq!(
        hadoop_fs(&place, &format!("-cat '{root}/out/*'")).ok(),
        "a\t1\nb\t2\n"
    );

    place.set("HADOOP_USER_NAME", "stranger");
    place
        .run(&format!("@wordcount -o {root}/theirs"))
        .is_refused(&["Permission denied"]);
}

#[test]
fn of_two_jobs_with_one_output_the_later_fails_and_a_dead_ones_files_are_cleared() {
    let (place, root) = cluster();
    let line = format!("@wordcount -o {root}/out");
    let (slow, mut dead) = (start_waiting(&place, &line), start_waiting(&place, &line));
    dead.kill().unwrap();
    dead.wait().unwrap();
    place.write("in", "first");
    place.run(&line).ok();
    Ended::wait(slow).fails(&["already exists"]);
    assert_eq!(
        place
            .mrwasm(&format!("fs ls {root} --json"))
            .json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(cat(&place, &format!("{root}/out")), "first\t1\n");
}

#[test]
fn an_interrupted_overwrite_is_finished_by_the_next_run() {
    for has_moved_the_old_one in [false, true] {
        let (place, root) = cluster();
        for (name, folder) in [("old", "out"), ("new", ".out.mrwasm-ready")] {
            place.write("in", name);
            place.run(&format!("@sort -o {root}/{folder}")).ok();
        }
        if has_moved_the_old_one {
            place
                .mrwasm(&format!("fs mv {root}/out {root}/.out.mrwasm-old-1"))
                .ok();
        } else {
            put(&place, "mine", &format!("{root}/out/notes"));
            place
                .run(&format!("@sort -o {root}/out"))
                .is_refused(&["notes", "no job wrote"]);
            place.mrwasm(&format!("fs rm {root}/out/notes")).ok();
        }
        place
            .run(&format!("@sort -o {root}/out"))
            .is_refused(&["already exists"]);
        assert_eq!(cat(&place, &format!("{root}/out")), "new\n");
        place.run(&format!("@sort -o {root}/out --overwrite")).ok();
        assert_eq!(names(&place, &root), ["out/_SUCCESS", "out/part-r-00000"]);
    }
}

#[test]
fn writing_outlasts_a_name_node_that_is_behind() {
    let (place, text) = (Place::new(), random_lines(55_000));
    let file = format!("{}/{}", setting("TEST_LAGGING_HDFS"), unique_name());
    put(&place, &text, &file);
    assert!(cat(&place, &file) == text);
}

#[test]
fn a_server_that_does_not_answer_fails_before_the_job() {
    let (_listener, silent) = silent_server();
    Place::new()
        .run(&format!("@sort --input hdfs://{silent}/in"))
        .fails(&["no answer"]);
}

//! `mrwasm fs` on the local disk. tests/servers runs the same cases on S3 and HDFS.

#[path = "../servers/filing.rs"]
mod filing;

use crate::support::Place;

#[test]
fn every_command_works() {
    let place = Place::new();
    filing::every_command_works(&place, &format!("file://{}", place.path("root").display()));
}

#[test]
fn nothing_is_lost_to_a_slip() {
    let place = Place::new();
    filing::nothing_is_lost_to_a_slip(&place, "root");
    place.mrwasm("fs rm -r .").is_refused(&["as a whole"]);
    place.mrwasm("fs rm -r root/..").is_refused(&["as a whole"]);
}

#[test]
fn removing_a_link_leaves_what_it_leads_to() {
    let place = Place::with("real/a", "kept");
    place
        .shell("ln -s real link && mkdir outer && ln -s ../real outer/link")
        .ok();
    place.mrwasm("fs rm -r link/ outer").ok();
    assert_eq!(place.list("."), ["real"]);
    assert_eq!(place.read("real/a"), "kept");
}

#[test]
fn s3_without_keys_says_so_and_asks_nobody() {
    let mut place = Place::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    place.set(
        "AWS_ENDPOINT_URL",
        &format!("http://{}", listener.local_addr().unwrap()),
    );
    place
        .mrwasm("fs ls s3://bucket/a")
        .is_refused(&["no AWS keys", "AWS_PROFILE"]);
    let named = place.mrwasm("fs ls s3://me:secret@bucket/a");
    named.is_refused(&["cannot name a user"]);
    assert!(!named.stderr.contains("secret@"));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn a_copy_is_as_private_as_its_source_and_a_glob_leaves_its_folder() {
    let place = Place::with("g/key", "secret");
    place.shell("chmod 600 g/key && touch g/.hidden").ok();
    place.mrwasm("fs cp g/key copy").ok();
    assert!(place.shell("ls -l copy").ok().starts_with("-rw-------"));
    place.mrwasm("fs rm -r g/**").ok();
    assert_eq!(place.list("g"), [".hidden"]);
}

//! The title of every item in some RSS feeds. With `--input-format whole`, a record is a file.

use mrwasm_sdk::{Emitter, Result, map};

mrwasm_sdk::job!(map(titles).columns(["feed", "title"]));

fn titles(feed: &str, out: &mut Emitter<String, String>) -> Result {
    let document = roxmltree::Document::parse(feed)?;
    let file = out.file();
    for item in document.descendants().filter(|it| it.has_tag_name("item")) {
        let title = item.children().find(|it| it.has_tag_name("title"));
        out.emit(&file, title.and_then(|it| it.text()).unwrap_or_default());
    }
    Ok(())
}

//! Captures as they travel, and files that are none.

use crate::common::{Folder, run};

#[test]
fn an_unusable_file_gets_one_line_that_names_the_cause() {
    let folder = Folder::default();
    for (path, cause) in [
        (folder.path("missing.rgp"), "cannot open it"),
        (folder.file("empty.rgp", ""), "the file is empty"),
        (folder.file("notes.rgp", "some notes"), "not an .rgp capture"),
        (folder.file("cut.rgp", "B00P\0\0"), "nothing in it is readable"),
    ] {
        let run = run(["export", &path]);
        run.says(1, cause).says(1, &path);
        assert_eq!((run.stderr.lines().count(), run.stdout.as_str()), (1, ""));
    }
}

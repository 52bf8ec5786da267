//! Reading inputs and writing outputs.

use std::fs;

use crate::support::{ADD, Folder};

#[test]
fn a_file_as_people_save_it_gives_the_same_result() {
    let clean = Folder::with(ADD).output("vectorize in.vplan");
    let windows = format!("\u{feff}{}", ADD.replace('\n', "\r\n").replace("  ", "\t"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [ADD.as_bytes(), b"\n\n; caf\xe9"].concat();
    for bytes in [windows.into_bytes(), utf16, latin1, ADD.replace('\n', "\r").into_bytes()] {
        assert_eq!(Folder::with(bytes).output("vectorize in.vplan"), clean);
    }
}

#[test]
fn bad_input_is_named_and_leaves_the_old_output() {
    let cases = [
        (ADD.replace("%v, 7", "%u, 7").into_bytes(), "error: in.vplan:8:12: %u is not defined"),
        (ADD.replace("%v, 7", "%v, %i").into_bytes(), "error: in.vplan:8:3: `%w = add i32 %v, %i` breaks"),
        (ADD.as_bytes()[..100].to_vec(), "error: in.vplan:6:"),
        (Vec::new(), "error: in.vplan: there is no function"),
        (vec![0, 159, 146, 150], "error: in.vplan:1:1:"),
    ];
    for (bytes, message) in cases {
        let folder = Folder::with(bytes);
        folder.write("out", "old");
        for command in ["vectorize", "explain --html", "dot", "opt --passes hoist"] {
            let run = folder.run(&format!("{command} in.vplan -o out"));
            assert_eq!((run.status, &*folder.read("out")), (Some(1), "old"));
            assert!(run.err.starts_with(message), "{}", run.err);
        }
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
    }
}

#[test]
fn a_file_that_cannot_be_read_or_written_is_named() {
    let folder = Folder::with(ADD);
    folder.write("in.txt", ADD);
    let cases = [
        ("explain absent.vplan", "cannot read absent.vplan"),
        ("explain in.txt", "in.txt: the name of an input ends in .vplan"),
        ("explain in.vplan --target absent.toml", "absent.toml"),
        ("opt in.vplan -o absent/out.vplan", "cannot write absent/out.vplan"),
    ];
    for (arguments, message) in cases {
        let run = folder.run(arguments);
        assert_eq!(run.status, Some(1), "{arguments}");
        assert!(run.err.contains(message), "{}", run.err);
    }
}

#[test]
fn a_file_can_be_vectorized_in_place_and_only_once() {
    let folder = Folder::with(ADD);
    assert_eq!(folder.output("vectorize in.vplan --vf 4 -o in.vplan"), "");
    assert!(folder.read("in.vplan").contains("add <4 x i32>"));
    assert_eq!(folder.output("vectorize in.vplan --vf 4"), folder.read("in.vplan"));
}

#[cfg(unix)]
#[test]
fn an_output_keeps_its_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with(ADD);
    folder.write("real", "old");
    fs::set_permissions(folder.path("real"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", folder.path("link")).unwrap();
    folder.output("opt in.vplan -o link");
    assert_eq!(folder.read("real"), folder.output("opt in.vplan"));
    assert_eq!(fs::metadata(folder.path("real")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_dash_reads_standard_input() {
    let folder = Folder::with(ADD);
    for command in ["opt", "check"] {
        let input = fs::File::open(folder.path("in.vplan")).unwrap();
        let piped = folder.command(&format!("{command} -")).stdin(input).output().unwrap();
        assert_eq!(String::from_utf8(piped.stdout).unwrap(), folder.output(&format!("{command} in.vplan")));
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with(ADD);
    for arguments in ["passes", "explain in.vplan", "dot in.vplan", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{arguments}");
    }
}

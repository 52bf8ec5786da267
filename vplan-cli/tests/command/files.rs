//! Reading inputs and writing outputs.

use std::fs;
use std::io::Write;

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

#[test]
fn an_output_is_written_through_every_kind_of_link() {
    use std::os::unix::fs::symlink;
    let folder = Folder::with(ADD);
    let plan = folder.output("opt in.vplan");
    symlink("absent", folder.path("dangling")).unwrap();
    folder.write("real", "old");
    fs::hard_link(folder.path("real"), folder.path("hard")).unwrap();
    for (link, file) in [("dangling", "absent"), ("hard", "real")] {
        folder.output(&format!("opt in.vplan -o {link}"));
        assert_eq!(folder.read(file), plan);
    }
    assert!(folder.path("dangling").is_symlink());

    symlink("/dev/stdout", folder.path("out")).unwrap();
    let mut log = fs::File::create(folder.path("log")).unwrap();
    log.write_all(b"first\n").unwrap();
    assert!(
        folder.command("opt in.vplan -o out").stdout(log.try_clone().unwrap()).status().unwrap().success()
    );
    log.write_all(b"last\n").unwrap();
    assert_eq!(folder.read("log"), format!("first\n{plan}last\n"));

    symlink("circle", folder.path("circle")).unwrap();
    assert_eq!(folder.run("opt in.vplan -o circle").status, Some(1));
}

#[test]
fn the_limit_on_size_holds_for_every_file() {
    let folder = Folder::with(ADD);
    folder.write("heir.toml", "version = 1\ninherits = 'big.toml'");
    for name in ["big.toml", "big.vplan", "big.clif", "big.c", "big.ll", "big.bc"] {
        fs::File::create(folder.path(name)).unwrap().set_len(1 << 32).unwrap();
    }
    let options = ["--target big.toml", "--target heir.toml", "--decisions big.toml"];
    let inputs = ["big.vplan", "big.clif", "big.c", "big.ll", "big.bc"];
    let inputs = inputs.iter().take(if cfg!(feature = "llvm") { 5 } else { 2 }).map(|name| name.to_string());
    for arguments in inputs.chain(options.map(|option| format!("in.vplan {option}"))) {
        let run = folder.run(&format!("explain {arguments}"));
        assert_eq!((run.status, run.err.contains("at most 64 MiB")), (Some(1), true), "{}", run.err);
    }
}

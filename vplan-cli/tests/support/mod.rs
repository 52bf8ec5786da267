//! Running the command in a folder of its own.

#![allow(dead_code, reason = "each test program uses a part")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// A loop that every target vectorizes, at line 4.
pub(crate) const ADD: &str = "vplan 1
func @add(ptr %x, i64 %n) {
  jump loop
loop:
  %i = phi i64 [0, entry], [%next, loop]
  %p = ptradd inbounds %x, %i * 4
  %v = load i32 %p align(4)
  %w = add %v, 7
  store %p, %w align(4)
  %next = add nuw %i, 1
  %more = icmp ult %next, %n
  branch %more, loop, exit
exit:
  return
}
";

/// The same loop, kept scalar by a call at line 8.
pub(crate) fn with_call() -> String {
    ADD.replace("add %v, 7", "call i32 @log(%v)")
}

pub(crate) struct Folder(tempfile::TempDir);

pub(crate) struct Run {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Folder {
    /// A folder that holds `text` as `in.vplan`.
    pub(crate) fn with(text: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("in.vplan", text);
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command with `arguments`, which are split at spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vplan"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub(crate) fn output(&self, arguments: &str) -> String {
        let run = self.run(arguments);
        assert_eq!(run.status, Some(0), "vplan {arguments}: {}", run.err);
        run.out
    }
}

//! A child process that answers each line with a line, and that cannot hang or kill its parent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

/// The longest answer, in bytes. More is cut off, and so is no valid JSON.
const MAX_ANSWER: u64 = 1 << 20;
/// How long the process has to end by itself, once its input or its output is closed.
const GRACE: Duration = Duration::from_secs(1);

/// Each of its three pipes has a thread, since any of them can block for good.
#[derive(Debug)]
pub(super) struct Process {
    child: Child,
    /// Dropping this closes the standard input.
    questions: Option<Sender<String>>,
    answers: Receiver<String>,
    /// Copies the standard error to ours.
    messages: thread::JoinHandle<()>,
}

impl Process {
    /// Starts the program `words[0]`. An error says what went wrong, with the program as its subject.
    pub(super) fn start(words: &[String]) -> Result<Self, String> {
        Self::spawn(words).map_err(|error| format!("could not be started: {error}"))
    }

    fn spawn(words: &[String]) -> io::Result<Self> {
        let (read_end, mut input) = io::pipe()?;
        let mut child = Command::new(&words[0])
            .args(&words[1..])
            .stdin(read_end.try_clone()?)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut output = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut errors = child.stderr.take().expect("it is piped");

        let (questions, unsent) = mpsc::channel::<String>();
        thread::spawn(move || {
            // While this end is open, a write to a dead child raises no SIGPIPE, which would end clang.
            let _read_end = read_end;
            unsent.iter().try_for_each(|question| input.write_all(question.as_bytes()))
        });
        let (answer, answers) = mpsc::sync_channel(0);
        thread::spawn(move || {
            let mut line = Vec::new();
            while (&mut output).take(MAX_ANSWER).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                if answer.send(String::from_utf8_lossy(&line).into_owned()).is_err() {
                    break;
                }
                line.clear();
            }
        });
        let messages = thread::spawn(move || _ = io::copy(&mut errors, &mut io::stderr()));
        Ok(Self { child, questions: Some(questions), answers, messages })
    }

    /// Writes a line, and waits for one.
    pub(super) fn ask(&mut self, question: String, patience: Duration) -> Result<String, String> {
        // If the writer is gone, so is the process, and the wait below says so.
        let _ = self.questions.as_ref().map(|questions| questions.send(question));
        match self.answers.recv_timeout(patience) {
            Ok(answer) => Ok(answer),
            Err(RecvTimeoutError::Timeout) => {
                let _ = self.child.kill();
                Err(format!(
                    "gave no answer in {patience:?}; it must flush each line, \
                     and `--cost-model-timeout SECONDS` gives it longer"
                ))
            }
            Err(RecvTimeoutError::Disconnected) => {
                self.await_end();
                Err(match self.child.try_wait() {
                    Ok(Some(status)) => format!("ended without an answer ({status})"),
                    _ => "closed its output without an answer".into(),
                })
            }
        }
    }

    /// Waits a little for the process to end, and for its last words to be passed on.
    fn await_end(&mut self) {
        let start = Instant::now();
        while start.elapsed() < GRACE {
            if self.messages.is_finished() && !matches!(self.child.try_wait(), Ok(None)) {
                return;
            }
            thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.questions = None;
        self.await_end();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

//! Tells every process that something in the store has changed, so that none has to poll.
//!
//! Each listener keeps a named pipe open in one folder, and a notification writes a byte to them
//! all. Unlike file watches, pipes have no low per-user limit, and a dead listener's pipe is
//! recognised at once.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::OnceLock;

use tempfile::TempPath;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::watch;

use base::config::Home;
use base::error::{Context, Result};

const FOLDER: &str = "listeners";

pub struct ChangeSignal {
    home: Home,
    listener: OnceLock<Result<Listener>>,
}

struct Listener {
    signals: watch::Sender<()>,
    _pipe: TempPath,
}

impl ChangeSignal {
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            listener: OnceLock::new(),
        }
    }

    /// Receives every signal from now on. Listen first and then look at the store, or a change
    /// between the two is missed.
    pub fn listen(&self) -> Result<watch::Receiver<()>> {
        match self.listener.get_or_init(|| self.start_listener()) {
            Ok(listener) => Ok(listener.signals.subscribe()),
            Err(error) => Err(error.clone()),
        }
    }

    /// Wakes all listeners, those of this process too.
    pub fn notify(&self) {
        let Ok(listeners) = fs::read_dir(self.home.data.join(FOLDER)) else {
            return;
        };
        for listener in listeners.flatten() {
            if listener.file_name().as_bytes().starts_with(b".") {
                continue;
            }
            match File::options()
                .write(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(listener.path())
            {
                Ok(mut pipe) => {
                    // If the pipe is full, a signal is waiting in it already.
                    let _ = pipe.write(&[0]);
                }
                Err(error) if error.raw_os_error() == Some(libc::ENXIO) => {
                    let _ = fs::remove_file(listener.path());
                }
                Err(_) => {}
            }
        }
    }

    fn start_listener(&self) -> Result<Listener> {
        let folder = self.home.data_folder(FOLDER)?;
        let name = uuid::Uuid::new_v4().to_string();
        let mut pipe = open_pipe(&folder, &name)
            .context(format!("cannot make a named pipe in {}", folder.display()))?;
        let signals = watch::Sender::default();
        let relay = signals.clone();
        tokio::spawn(async move {
            while pipe.read(&mut [0; 512]).await.is_ok_and(|count| count > 0) {
                relay.send_replace(());
            }
        });
        Ok(Listener {
            signals,
            _pipe: TempPath::try_from_path(folder.join(name))?,
        })
    }
}

fn open_pipe(folder: &Path, name: &str) -> io::Result<pipe::Receiver> {
    // The pipe is hidden until it is open, or a notifier would take it for a dead listener's.
    let hidden = folder.join(format!(".{name}"));
    let path = CString::new(hidden.as_os_str().as_bytes())?;
    // SAFETY: the pointer is to a NUL-terminated string that outlives the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // It is opened for writing too, so that it does not read as closed between signals.
    let pipe = pipe::Receiver::from_file(File::options().read(true).write(true).open(&hidden)?)?;
    fs::rename(&hidden, folder.join(name))?;
    Ok(pipe)
}

//! Tells every process that something in the store has changed, so that none has to poll.
//!
//! Each listener keeps a named pipe open in one folder, and ringing writes a byte to them all. Unlike file watches, pipes
//! have no low per-user limit, and a dead listener's is recognised at once.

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

use crate::config::Home;
use crate::error::{Context, Error, Result};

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

    /// Hears every ring from now on. Listen first and then look at the store, or a change between the two is missed.
    pub fn listen(&self) -> Result<watch::Receiver<()>> {
        let listener = self
            .listener
            .get_or_init(|| self.join())
            .as_ref()
            .map_err(Error::clone)?;
        Ok(listener.signals.subscribe())
    }

    /// Wakes all listeners, this process's too.
    pub fn notify(&self) {
        let listeners = fs::read_dir(self.home.data.join(FOLDER))
            .into_iter()
            .flatten()
            .flatten();
        for listener in listeners.filter(|entry| !entry.file_name().as_bytes().starts_with(b".")) {
            match File::options()
                .write(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(listener.path())
            {
                // A full pipe has a ring waiting already.
                Ok(mut pipe) => drop(pipe.write(&[0])),
                Err(error) if error.raw_os_error() == Some(libc::ENXIO) => {
                    drop(fs::remove_file(listener.path()))
                }
                Err(_) => {}
            }
        }
    }

    fn join(&self) -> Result<Listener> {
        let (folder, name) = (
            self.home.data_folder(FOLDER)?,
            uuid::Uuid::new_v4().to_string(),
        );
        // Hidden until it is open, or a ringer would take it for a dead listener's.
        let hidden = folder.join(format!(".{name}"));
        let open = || {
            make_pipe(&hidden)?;
            // Opened for writing too, so that it does not read as closed between signals.
            let pipe =
                pipe::Receiver::from_file(File::options().read(true).write(true).open(&hidden)?)?;
            fs::rename(&hidden, folder.join(&name)).map(|()| pipe)
        };
        let mut pipe =
            open().context(format!("cannot make a named pipe in {}", folder.display()))?;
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

fn make_pipe(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the pointer is to a NUL-terminated string that outlives the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

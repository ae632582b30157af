//! Joins single ports of the user's loopback to a command that has a network of its own.
//!
//! The new process opens a listener for each port inside that network, and hands it out to
//! glm-crew, which passes each connection on.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixDatagram;

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use base::error::{Context, Result};

const BACKLOG: i32 = 128;
/// Further connections to one port wait, so that a command cannot use up glm-crew's descriptors.
const MOST_CONNECTIONS: usize = 200;

/// The end that goes into the new process.
pub struct Opener {
    ports: Vec<u16>,
    channel: UnixDatagram,
}

pub struct Forwarder(tokio::net::UnixDatagram);

pub fn pair(ports: &[u16]) -> io::Result<(Opener, Forwarder)> {
    let (inner, outer) = UnixDatagram::pair()?;
    outer.set_nonblocking(true)?;
    let opener = Opener {
        ports: ports.to_vec(),
        channel: inner,
    };
    Ok((opener, Forwarder(outer.try_into()?)))
}

impl Opener {
    /// This runs between `fork` and `exec`, and so does not allocate.
    pub fn open(&self) -> io::Result<()> {
        for &port in &self.ports {
            // The first address covers both versions, unless the kernel lacks IPv6.
            let listener = listen(AddressFamily::INET6, (Ipv6Addr::UNSPECIFIED, port).into())
                .or_else(|_| listen(AddressFamily::INET, (Ipv4Addr::LOCALHOST, port).into()))?;
            let descriptors = [listener.as_fd()];
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            control.push(SendAncillaryMessage::ScmRights(&descriptors));
            let byte = [IoSlice::new(&[0])];
            rustix::net::sendmsg(&self.channel, &byte, &mut control, SendFlags::DONTWAIT)?;
        }
        Ok(())
    }
}

fn listen(family: AddressFamily, address: SocketAddr) -> io::Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = rustix::net::socket_with(family, SocketType::STREAM, flags, None)?;
    rustix::net::bind(&socket, &address)?;
    rustix::net::listen(&socket, BACKLOG)?;
    Ok(socket)
}

/// Forwards for as long as `command` runs. Then every connection is closed.
pub async fn forward_during<T>(
    command: impl Future<Output = Result<T>>,
    forwarder: Option<Forwarder>,
) -> Result<T> {
    let Some(forwarder) = forwarder else {
        return command.await;
    };
    tokio::select! {
        outcome = command => outcome,
        error = forwarder.run() => Err(error).context("cannot forward `ports`"),
    }
}

impl Forwarder {
    async fn run(self) -> io::Error {
        let mut ports = JoinSet::new();
        loop {
            let received = self.0.async_io(Interest::READABLE, || self.receive()).await;
            match received.and_then(|socket| TcpListener::from_std(socket.into())) {
                Ok(listener) => ports.spawn(serve(listener)),
                Err(error) => return error,
            };
        }
    }

    fn receive(&self) -> io::Result<OwnedFd> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut byte = [0];
        let buffers = &mut [IoSliceMut::new(&mut byte)];
        rustix::net::recvmsg(&self.0, buffers, &mut control, RecvFlags::CMSG_CLOEXEC)?;
        let socket = match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(mut sockets)) => sockets.next(),
            _ => None,
        };
        socket.ok_or_else(|| io::Error::other("a port's listener did not arrive"))
    }
}

async fn serve(listener: TcpListener) -> io::Result<()> {
    let port = listener.local_addr()?.port();
    let mut connections = JoinSet::new();
    loop {
        while connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        let (inner, _) = listener.accept().await?;
        connections.spawn(pass_on(inner, port));
    }
}

async fn pass_on(mut inner: TcpStream, port: u16) -> io::Result<()> {
    let addresses: [SocketAddr; 2] = [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
    ];
    let mut outer = TcpStream::connect(&addresses[..]).await?;
    inner.set_nodelay(true)?;
    outer.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut inner, &mut outer).await?;
    Ok(())
}

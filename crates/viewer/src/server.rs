//! Listens on loopback, turns strangers away, and finds the page that an address names.
//!
//! The token is the first part of every path. A cookie would not do: browsers send those to every
//! port of a host, and so to any other program that listens on loopback.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use checkrein_store::Digest;
use checkrein_tools::{Context, Failure, Options};

use crate::{
    Visit, assets,
    http::{Request, Response, Status},
    index::Indexes,
    layout, pages,
    read_only::ReadOnly,
    visit::Site,
};

/// Far more than a few browsers open. Others wait in the system's queue.
const MOST_CONNECTIONS: usize = 32;
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub struct Settings {
    pub home: PathBuf,
    /// Without one, the desk from which an order last came is shown.
    pub desk: Option<PathBuf>,
    /// `checkrein`, with whatever makes a pasted command reach this home.
    pub program: String,
    /// Zero for any that is free.
    pub port: u16,
}

#[derive(Debug)]
pub struct Viewer {
    listener: TcpListener,
    address: SocketAddr,
    token: String,
    site: Site,
    indexes: Mutex<Indexes>,
}

impl Viewer {
    /// Takes the port, and starts to read the home's ledgers.
    pub fn bind(Settings { home, desk, program, port }: Settings) -> Result<Self, Failure> {
        let options =
            Options { disk: Arc::new(ReadOnly::of(&home)), home, desk, role: None, revive: None };
        let mut context = Context::onlooker(options.clone());
        let (home, accounts) = (context.home()?, context.harness()?.account_names()?);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Failure(format!(
                "port {port} cannot be used: {error}; leave --port out to take a free one"
            ))
        })?;
        let mut indexes = Indexes::default();
        for account in &accounts {
            let _ = indexes.current(&home, account);
        }
        let random = Digest::random().map_err(Failure::about("no token could be made"))?;
        Ok(Self {
            address: listener.local_addr()?,
            listener,
            token: format!("{:.32}", random.as_str()),
            site: Site { options, program },
            indexes: Mutex::new(indexes),
        })
    }

    /// The address to open. Whoever has it can read the pages.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.address, self.token)
    }

    /// Answers until the process ends.
    pub fn serve(&self) {
        thread::scope(|scope| {
            for _ in 0..MOST_CONNECTIONS {
                scope.spawn(|| {
                    for stream in self.listener.incoming() {
                        match stream {
                            // A reader who has gone away needs no answer.
                            Ok(stream) => drop(self.converse(stream)),
                            Err(_) => thread::sleep(PATIENCE),
                        }
                    }
                });
            }
        });
    }

    fn converse(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let response = match Request::read(&mut stream)? {
            Some(request) => self.answer(&request),
            None => {
                Response::text(Status::BadRequest, "The request is too long, or is not HTTP.\n")
            }
        };
        response.write(&mut stream)
    }

    fn answer(&self, request: &Request) -> Response {
        if !request.host.as_deref().is_some_and(is_loopback) {
            return Response::text(Status::Forbidden, "The viewer answers only at 127.0.0.1.\n");
        }
        if request.method != "GET" {
            return Response::text(Status::NotAllowed, "The viewer is read-only.\n");
        }
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let mut parts = path.splitn(3, '/').skip(1);
        // Hashes are compared, so that the time taken tells nothing about the token.
        if parts.next().map(Digest::of) != Some(Digest::of(&self.token)) {
            let advice = "Open the whole address that `checkrein view` printed. \
                          It changes each time that the viewer starts.\n";
            return Response::text(Status::Forbidden, advice);
        }
        match parts.next() {
            None => Response::redirect(&format!("/{}/", self.token)),
            Some(name) => assets::find(name).unwrap_or_else(|| self.page(name, query)),
        }
    }

    fn page(&self, name: &str, query: &str) -> Response {
        let Some(page) = pages::find(name) else {
            return Response::text(Status::NotFound, "There is no such page.\n");
        };
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let visit = match Visit::begin(&self.site, &mut indexes, page.path, query) {
            Ok(visit) => visit,
            Err(failure) => return Response::html(Status::CannotShow, layout::bare(&failure)),
        };
        let (status, content) = match (page.render)(&visit) {
            Ok(content) => (Status::Ok, content),
            Err(failure) => (Status::CannotShow, layout::failure(&visit, page, &failure)),
        };
        Response::html(status, layout::page(&visit, page, content))
    }
}

/// A site that points its own name at loopback still sends that name. Any port will do, since
/// a tunnel may change it.
fn is_loopback(host: &str) -> bool {
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")) && port.parse::<u16>().is_ok()
}

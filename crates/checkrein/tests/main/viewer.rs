//! `checkrein view`, over HTTP. What a browser makes of its pages is tested in `viewer/browser`.

mod access;
mod pages;

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use crate::support::Machine;

/// A viewer's process, which is killed when this is dropped.
pub(crate) struct Viewer {
    child: Child,
    host: String,
    token: String,
}

#[derive(Debug)]
struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Viewer {
    pub(crate) fn start(machine: &Machine, options: &str) -> Self {
        let mut command = machine.command(&format!("view {options}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let parts: Vec<_> = url.split('/').collect();
        Self { child, host: parts[2].into(), token: parts[3].into() }
    }

    fn send(&self, request: &str) -> Reply {
        let (mut stream, mut reply) = (TcpStream::connect(&self.host).unwrap(), String::new());
        stream.write_all(format!("{request}\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn get(&self, address: &str) -> Reply {
        self.send(&format!("GET /{}/{address} HTTP/1.1\r\nHost: {}", self.token, self.host))
    }

    /// The words of a page that has to be there, with single spaces in place of its tags.
    #[track_caller]
    pub(crate) fn words(&self, address: &str) -> String {
        let reply = self.get(address);
        assert_eq!(reply.status, 200, "{address}: {}", reply.body);
        let texts = reply.body.split('<').filter_map(|tag| Some(tag.split_once('>')?.1));
        texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub(crate) fn shows(&self, address: &str, phrases: &[&str]) {
        let words = self.words(address);
        phrases.iter().for_each(|phrase| assert!(words.contains(phrase), "{phrase}: {words}"));
    }

    /// The links on a page that begin with `start`.
    pub(crate) fn links(&self, address: &str, start: &str) -> Vec<String> {
        let body = self.get(address).body;
        let links =
            body.split("<a ").filter_map(|tag| tag.split_once("href=\"")?.1.split('"').next());
        links
            .filter(|link| link.starts_with(start))
            .map(|link| link.replace("&amp;", "&"))
            .collect()
    }

    /// Every page that the front page links to, and every page that those do.
    fn everything(&self) -> Vec<String> {
        let is_page = |link: &String| !link.contains([':', '#', '.']);
        let first = self.links("", "").into_iter().filter(is_page);
        let mut all: Vec<_> =
            first.flat_map(|page| self.links(&page, "")).filter(is_page).collect();
        all.sort();
        all.dedup_by_key(|link| link.split('=').next().map(str::to_owned));
        all
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

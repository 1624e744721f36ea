//! The client, against one-shot servers on loopback.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread::{self, JoinHandle},
    time::Duration,
};

use checkrein_net::{Address, BadAddress, Client, Error, Request};

const PATIENCE: Duration = Duration::from_secs(30);

/// Answers one request with `reply`, and returns that request's head.
fn serve(reply: &'static str) -> (Client, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/base/", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        stream.write_all(reply.as_bytes()).unwrap();
        head.join("\n")
    });
    (Client::new(address.parse().unwrap()), server)
}

#[test]
fn plain_http_is_for_this_machine_only() {
    for good in ["https://broker.example", " http://localhost:80/v1\n", "http://[::1]:9"] {
        assert!(good.parse::<Address>().is_ok(), "{good}");
    }
    for (bad, why) in [
        ("http://broker.example", BadAddress::Unencrypted),
        ("http://127.0.0.1.broker.example", BadAddress::Unencrypted),
        ("ftp://localhost", BadAddress::Unencrypted),
        ("http://localhost@broker.example", BadAddress::HoldsLogin),
        ("broker.example", BadAddress::Malformed),
    ] {
        assert_eq!(bad.parse::<Address>(), Err(why), "{bad}");
    }
}

#[test]
fn text_stays_text_in_a_query() {
    let (client, server) =
        serve("HTTP/1.1 429 Slow\r\nretry-after: 3\r\ncontent-length: 2\r\n\r\n[]");
    let request = Request::get("/bars").query("symbol", "A&B=c d").query("limit", 5);
    let reply = client.send(&request, PATIENCE).unwrap();
    assert!(server.join().unwrap().starts_with("GET /base/bars?symbol=A%26B%3Dc%20d&limit=5 "));
    assert_eq!((reply.status, reply.header("Retry-After")), (429, Some("3")));
    assert!(reply.json::<Vec<u8>>().unwrap().is_empty());
}

#[test]
fn a_redirect_is_not_followed() {
    let (client, _) = serve("HTTP/1.1 307 Moved\r\nlocation: /there\r\ncontent-length: 0\r\n\r\n");
    assert_eq!(client.send(&Request::get(""), PATIENCE).unwrap().status, 307);
}

#[test]
fn a_lost_or_oversized_reply_is_not_taken_for_an_unsent_request() {
    for reply in ["", "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n123456789"] {
        let error = serve(reply).0.send(&Request::get("").reply_limit(4), PATIENCE).unwrap_err();
        assert!(matches!(error, Error::NoReply { .. }), "{error}");
    }
}

#[test]
fn a_silent_server_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = Client::new(format!("http://{}", silent.local_addr().unwrap()).parse().unwrap());
    let error = client.send(&Request::get(""), Duration::from_millis(50)).unwrap_err();
    assert!(error.to_string().ends_with("timed out"), "{error}");
}

#[test]
fn no_key_is_ever_printed() {
    let unused = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/SECRET", unused.local_addr().unwrap());
    let client = Client::new(address.parse().unwrap());
    for request in [Request::get("").bearer("SECRET\r\nx: y"), Request::get("/SECRET SECRET")] {
        let error = client.send(&request, PATIENCE).unwrap_err();
        assert!(matches!(error, Error::NotSent { .. }), "{error}");
        assert!(!format!("{error} {error:?} {request:?} {client:?}").contains("SECRET"));
    }
}

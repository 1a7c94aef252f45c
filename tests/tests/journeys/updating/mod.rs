//! Publishing models, and boxes that take them.

pub mod interrupting;
mod packages;
mod publishing;
mod refusing;
mod revoking;
mod serving;
mod watching;

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::thread;

/// A web server that answers each request, by its path, however it likes. Gives its URL.
fn mock_server(answer: impl Fn(&str, &mut TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            answer(head[0].split(' ').nth(1).unwrap().trim_start_matches('/'), &mut stream);
        }
    });
    url
}

fn head(status: u16, length: Option<usize>) -> Vec<u8> {
    let length = length.map_or(String::new(), |length| format!("Content-Length: {length}\r\n"));
    format!("HTTP/1.1 {status} Mock\r\nConnection: close\r\n{length}\r\n").into_bytes()
}

fn whole_file(path: std::path::PathBuf) -> Vec<u8> {
    std::fs::read(path)
        .map_or(head(404, Some(0)), |bytes| [head(200, Some(bytes.len())), bytes].concat())
}

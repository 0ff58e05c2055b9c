//! A server in a folder of its own, on a free loopback port.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Server {
    pub url: String,
    home: Home,
    process: Child,
    log: Option<JoinHandle<String>>,
    client: Client,
}

/// The working folder, and so the root, with the data folder inside it as by default.
pub struct Home {
    dir: TempDir,
    /// Arguments for the shell's `ulimit`.
    limit: Option<&'static str>,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
    pub text: String,
    pub json: Value,
}

impl Home {
    pub fn new() -> Home {
        let home = Home { dir: tempfile::tempdir().unwrap(), limit: None };
        home.write("monday.csv", include_str!("../../docs/samples/orders_monday.csv"));
        home.write("tuesday.csv", include_str!("../../docs/samples/orders_tuesday.csv"));
        home.write("diffgate.toml", "");
        home
    }

    pub fn limited(limit: &'static str) -> Home {
        Home { limit: Some(limit), ..Home::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let limit = self.limit.map(|it| format!("trap '' XFSZ; ulimit {it};")).unwrap_or_default();
        let mut command = Command::new("/bin/sh");
        command.args([
            "-c",
            &format!("{limit} exec \"$0\" \"$@\""),
            env!("CARGO_BIN_EXE_diffgate"),
        ]);
        command.args(arguments).current_dir(self.dir.path()).env_clear();
        command
    }

    pub fn serve(self, flags: &[&str]) -> Server {
        let (process, url, log) = self.start(flags);
        diffgate_network::install_tls();
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Server { url, home: self, process, log: Some(log), client }
    }

    fn start(&self, flags: &[&str]) -> (Child, String, JoinHandle<String>) {
        let mut command =
            self.command(&["serve", "--listen=127.0.0.1:0", "--config=diffgate.toml"]);
        let mut process =
            command.args(flags).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stderr, mut log) = (BufReader::new(process.stderr.take().unwrap()), String::new());
        while !log.contains("listening on ") {
            assert_ne!(stderr.read_line(&mut log).unwrap(), 0, "the server did not start: {log}");
        }
        let url = log.split_whitespace().last().unwrap().to_owned();
        let rest = move || stderr.read_to_string(&mut log).map(|_| log).unwrap();
        (process, url, std::thread::spawn(rest))
    }
}

impl Server {
    pub fn new() -> Server {
        Server::configured("")
    }

    pub fn configured(toml: &str) -> Server {
        let home = Home::new();
        home.write("diffgate.toml", toml);
        home.serve(&[])
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// What each of its file descriptors leads to.
    #[cfg(target_os = "linux")]
    pub fn open_files(&self) -> Vec<PathBuf> {
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", self.process.id())).unwrap();
        descriptors.filter_map(|it| it.ok()?.path().read_link().ok()).collect()
    }

    pub fn first_line_of_output(&mut self) -> String {
        BufReader::new(self.process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    /// Sends a signal, waits for the exit, and returns the log.
    pub fn stop(&mut self, signal: &str) -> String {
        let kill = format!("kill -{signal} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(self.process.wait().unwrap().success(), signal != "KILL");
        self.log.take().unwrap().join().unwrap()
    }

    pub fn restart(&mut self, signal: &str, flags: &[&str]) {
        self.stop(signal);
        let (process, url, log) = self.home.start(flags);
        (self.process, self.url, self.log) = (process, url, Some(log));
    }

    pub async fn call(
        &self,
        method: Method,
        path: &str,
        headers: &[(&str, &str)],
        body: String,
    ) -> Answer {
        let request = self.client.request(method, format!("{}{path}", self.url)).body(body);
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await.unwrap().to_vec();
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Answer {
            status,
            headers,
            json: serde_json::from_str(&text).unwrap_or_default(),
            bytes,
            text,
        }
    }

    pub async fn send(&self, method: Method, path: &str) -> Answer {
        self.call(method, path, &[], String::new()).await
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.send(Method::GET, path).await
    }

    pub async fn post(&self, request: &Value, headers: &[(&str, &str)]) -> Answer {
        self.call(Method::POST, "/diffs", headers, request.to_string()).await
    }

    /// Returns the job's route.
    pub async fn submit(&self, request: &Value) -> String {
        let answer = self.post(request, &[]).await;
        assert_eq!(answer.status, 202, "{}", answer.text);
        answer.header("location").to_owned()
    }

    /// The job, once it has ended.
    pub async fn wait(&self, job: &str) -> Value {
        self.call(Method::GET, job, &[("Prefer", "wait=60")], String::new()).await.json
    }

    /// Returns the route of a job that has succeeded.
    pub async fn run(&self, request: &Value) -> String {
        let route = self.submit(request).await;
        let job = self.wait(&route).await;
        assert_eq!(job["status"], "succeeded", "{job}");
        route
    }

    pub async fn outcome(&self, request: &Value) -> Value {
        self.wait(&self.submit(request).await).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn assert_problem(&self, status: u16, code: &str) {
        assert_eq!(
            (self.status, self.json["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.text
        );
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(self.json["status"], status);
        assert!(self.json["retryable"].is_boolean() && self.json["detail"].is_string());
    }
}

pub const ORDERS_SUMMARY: &str = "+3 added, -1 removed, ~2 changed, 10 unchanged";

pub fn orders() -> Value {
    json!({"path_a": "monday.csv", "path_b": "tuesday.csv", "on": ["id"]})
}

/// `request`, with the fields of `more` set.
pub fn with(mut request: Value, more: Value) -> Value {
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}

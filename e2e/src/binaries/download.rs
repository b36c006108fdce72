//! The official releases, for machines without a conda client.

use std::{
    env::consts::{ARCH, OS},
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use sha2::Sha256;

use super::{ETCD_VERSION, KUBERNETES};
use crate::{json::hex_digest, process::run};

pub(super) struct Releases {
    kubernetes: String,
    etcd: String,
    arch: &'static str,
}

impl Releases {
    pub fn official() -> Result<Self> {
        let arch = match (OS, ARCH) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            _ => bail!(
                "Kubernetes publishes no servers for {OS} on {ARCH}: install micromamba, or set KUBEBUILDER_ASSETS"
            ),
        };
        Ok(Self {
            kubernetes: "https://dl.k8s.io/release".into(),
            etcd: "https://github.com/etcd-io/etcd/releases/download".into(),
            arch,
        })
    }

    pub fn install(&self, bin: &Path, version: &str) -> Result<()> {
        fs::create_dir_all(bin)?;
        for name in KUBERNETES {
            let url = format!("{}/v{version}/bin/linux/{}/{name}", self.kubernetes, self.arch);
            fetch(&url, &curl(&format!("{url}.sha256"), "-".as_ref())?, &bin.join(name))?;
            fs::set_permissions(bin.join(name), Permissions::from_mode(0o755))?;
        }

        let release = format!("{}/v{ETCD_VERSION}", self.etcd);
        let folder = format!("etcd-v{ETCD_VERSION}-linux-{}", self.arch);
        let name = format!("{folder}.tar.gz");
        let sums = curl(&format!("{release}/SHA256SUMS"), "-".as_ref())?;
        let sum = sums.lines().find(|line| line.ends_with(&name)).with_context(|| format!("no checksum for {name}"))?;
        let archive = bin.join(&name);
        fetch(&format!("{release}/{name}"), sum, &archive)?;
        let mut tar = Command::new("tar");
        tar.current_dir(bin).args(["-xzf", &name, "--strip-components=1", &format!("{folder}/etcd")]);
        run(&mut tar, "")?;
        Ok(fs::remove_file(archive)?)
    }
}

/// Downloads a file, which gets its name only once it matches the first word of `checksum`.
fn fetch(url: &str, checksum: &str, to: &Path) -> Result<()> {
    let partial = tempfile::NamedTempFile::new_in(to.parent().context("no directory to download into")?)?;
    curl(url, partial.path())?;
    let expected = checksum.split_whitespace().next().unwrap_or_default();
    let actual = hex_digest::<Sha256>(fs::read(&partial)?);
    ensure!(actual == expected, "{url} has the checksum {actual}, but {expected} was published");
    partial.persist(to)?;
    Ok(())
}

fn curl(url: &str, output: &Path) -> Result<String> {
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--silent", "--show-error", "--location", "--retry", "2", "--connect-timeout", "20"]);
    if cfg!(test) {
        curl.args(["--noproxy", "*"]);
    }
    run(curl.arg("--output").arg(output).arg(url), "")
}

#[cfg(test)]
mod tests {
    use std::{
        collections::HashMap,
        io::{BufRead, BufReader, Write},
        net::TcpListener,
        thread,
    };

    use super::*;

    type Files = HashMap<String, Vec<u8>>;

    fn published() -> Result<Files> {
        let mut files = Files::new();
        for name in KUBERNETES {
            let path = format!("/v1.2.3/bin/linux/amd64/{name}");
            files.insert(format!("{path}.sha256"), hex_digest::<Sha256>(name).into());
            files.insert(path, name.into());
        }
        let dir = tempfile::tempdir()?;
        let folder = format!("etcd-v{ETCD_VERSION}-linux-amd64");
        fs::create_dir(dir.path().join(&folder))?;
        fs::write(dir.path().join(&folder).join("etcd"), "etcd")?;
        let archive = Command::new("tar").current_dir(&dir).args(["-czf", "-", &folder]).output()?.stdout;
        let sums = format!("0000  other.zip\n{}  {folder}.tar.gz\n", hex_digest::<Sha256>(&archive));
        files.insert(format!("/v{ETCD_VERSION}/SHA256SUMS"), sums.into());
        files.insert(format!("/v{ETCD_VERSION}/{folder}.tar.gz"), archive);
        Ok(files)
    }

    fn serve(files: Files) -> Result<Releases> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        thread::spawn(move || -> Result<()> {
            loop {
                let (mut stream, _) = listener.accept()?;
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: String = lines.take_while(|line| !line.is_empty()).collect();
                let file = head.split(' ').nth(1).and_then(|path| files.get(path));
                let (status, body) = file.map_or(("404 Not Found", &[][..]), |body| ("200 OK", body));
                write!(stream, "HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n", body.len())?;
                stream.write_all(body)?;
            }
        });
        Ok(Releases { kubernetes: url.clone(), etcd: url, arch: "amd64" })
    }

    #[test]
    fn releases_that_match_their_checksums_are_installed() -> Result<()> {
        let bin = tempfile::tempdir()?;
        serve(published()?)?.install(bin.path(), "1.2.3")?;
        for name in KUBERNETES.iter().chain(&["etcd"]) {
            assert_eq!(&fs::read_to_string(bin.path().join(name))?, name);
        }
        assert_eq!(fs::metadata(bin.path().join("kubectl"))?.permissions().mode() & 0o777, 0o755);
        Ok(())
    }

    #[test]
    fn a_release_that_differs_from_its_checksum_is_not_installed() -> Result<()> {
        for (program, ending) in [("kubectl", "/kubectl"), ("etcd", ".tar.gz")] {
            let mut files = published()?;
            files.iter_mut().filter(|(path, _)| path.ends_with(ending)).for_each(|(_, body)| body.push(0));
            let bin = tempfile::tempdir()?;
            let error = serve(files)?.install(bin.path(), "1.2.3").err().context("installed")?;
            assert!(error.to_string().contains(&format!("{ending} has the checksum")), "{error}");
            assert!(!bin.path().join(program).exists());
        }
        Ok(())
    }

    #[test]
    fn a_version_that_was_never_released_is_named() -> Result<()> {
        let bin = tempfile::tempdir()?;
        let error = serve(published()?)?.install(bin.path(), "9.9.9").err().context("installed")?.to_string();
        assert!(error.contains("v9.9.9") && error.contains("404"), "{error}");
        Ok(())
    }
}

//! Which files hold secrets, judged by name alone so that a walk of a large tree stays quick.

use std::path::Path;

const FOLDERS: &[&str] = &[".aws", ".envs", ".gnupg", ".ssh"];
const NAMES: &[&str] = &[
    ".dev.vars",
    ".git-credentials",
    ".htpasswd",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    "_netrc",
    // antigravity_glm_mcp logged every argument here, tokens included.
    "action_logs.jsonl",
    "credentials.json",
    "credentials.toml",
];
const KEY_EXTENSIONS: &[&str] = &["jks", "key", "keystore", "p12", "p8", "pfx", "ppk"];
const SSH_KEYS: &[&str] = &["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
const EXAMPLE_WORDS: &[&str] = &["dist", "example", "examples", "sample", "template"];
const CERTIFICATE_WORDS: &[&str] = &[
    "bundle",
    "ca",
    "cacert",
    "cert",
    "certs",
    "chain",
    "fullchain",
    "roots",
];

/// Whether the file at this root-relative path is an environment file, a private key or a
/// credential file.
///
/// Ask about files only: a folder named `.env` is usually a Python environment. Letter case does
/// not matter, since some file systems ignore it.
pub fn is_secret(relative: &Path) -> bool {
    for part in relative {
        if FOLDERS
            .iter()
            .any(|folder| part.eq_ignore_ascii_case(folder))
        {
            return true;
        }
    }
    relative
        .file_name()
        .is_some_and(|name| is_secret_name(&name.to_string_lossy().to_lowercase()))
}

fn is_secret_name(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if name.starts_with(".env") || extension == "env" {
        return !has_word(name, EXAMPLE_WORDS);
    }
    if extension == "pem" {
        let is_certificate = has_word(name, CERTIFICATE_WORDS) && !name.contains("key");
        return !is_certificate && !has_word(name, &["pub", "public"]);
    }
    let is_ssh_key = extension != "pub" && SSH_KEYS.iter().any(|key| name.starts_with(key));
    let is_cloud_key = extension == "json"
        && (name.starts_with("client_secret") || name.starts_with("service-account"));
    NAMES.contains(&name) || KEY_EXTENSIONS.contains(&extension) || is_ssh_key || is_cloud_key
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(['.', '-', '_'])
        .any(|word| words.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_their_harmless_neighbours() {
        let secret = ".env web/.ENV.Staging .envrc prod.env id_rsa.old tls/server.key privkey.pem \
                      ca-key.pem .ssh/config .netrc client_secret_1.json";
        let harmless = ".env.example .env.local.sample env.py environment.ts id_rsa.pub \
                        certifi/cacert.pem public_key.pem keys.rs .env/bin/python credentials.py";
        for path in secret.split(' ') {
            assert!(is_secret(Path::new(path)), "{path}");
        }
        for path in harmless.split(' ') {
            assert!(!is_secret(Path::new(path)), "{path}");
        }
    }
}

//! The formats of encrypted files, and how Flux tells them apart.

/// How a file is laid out, before or after decryption.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
    /// Any bytes. Encrypted, they are the `data` of a JSON file.
    Binary,
}

impl Format {
    /// The format that the extension of a path, or of a Secret's key, stands for.
    pub fn of(name: &str) -> Self {
        match name.rsplit_once('.').map(|(_, extension)| extension) {
            Some("yaml" | "yml") => Self::Yaml,
            Some("json" | "dockerconfigjson") => Self::Json,
            Some("env") => Self::Dotenv,
            Some("ini") => Self::Ini,
            _ => Self::Binary,
        }
    }

    /// The format whose marker `bytes` hold. An encrypted binary file is found as JSON, which it is.
    pub fn detect(bytes: &[u8]) -> Option<Self> {
        [Self::Json, Self::Dotenv, Self::Yaml, Self::Ini].into_iter().find(|format| format.is_marked_in(bytes))
    }

    /// Whether Flux takes a file of this format for encrypted.
    pub fn is_marked_in(self, bytes: &[u8]) -> bool {
        let marker = match self {
            Self::Yaml => "mac: ENC[",
            Self::Json | Self::Binary => r#""mac": "ENC["#,
            Self::Dotenv => "sops_mac=ENC[",
            Self::Ini => "[sops]",
        };
        memchr::memmem::find(bytes, marker.as_bytes()).is_some()
    }

    /// As `sops --input-type` spells it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
            Self::Binary => "binary",
        }
    }
}

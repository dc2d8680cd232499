//! Decrypts what SOPS encrypted.

//! `unitize template`.

//! A file at a URL that a chart or its user names.

use std::sync::Arc;

use crate::base::diag::{Result, Span};
use crate::files::environment::Environment;
use crate::files::remote::Route;
use crate::files::vfs::Tree;

/// Through the mirrors and the cache. `span` is where the URL is written.
pub fn download(url: &str, span: Span, environment: &Environment) -> Result<Arc<[u8]>> {
    match environment.mirror(url).unwrap_or_else(|| Route::Url(url.into())) {
        Route::Url(url) => environment.remotes.download(&url).map_err(|error| error.at(span)),
        Route::Local(file) => {
            let bytes = file.open().and_then(|(source, found)| Tree::unconfined(source).read(&found));
            bytes.map(Arc::from).map_err(|error| error.at(span, &file.path, &environment.files))
        }
    }
}

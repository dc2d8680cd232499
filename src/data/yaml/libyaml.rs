//! A safe event reader over `libyaml-rs`. All of the crate's `unsafe` is here.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use libyaml_rs as sys;

use super::CollectionStyle;
use super::scalar::Quote;

/// One event of libyaml's parser. Its strings are valid until the next event is read.
pub enum Event<'a> {
    DocumentEnd,
    StreamEnd,
    Alias(&'a str),
    Scalar {
        text: &'a str,
        quote: Quote,
        anchor: Option<&'a str>,
        tag: Option<&'a str>,
    },
    ListStart {
        style: CollectionStyle,
        anchor: Option<&'a str>,
    },
    MapStart {
        style: CollectionStyle,
        anchor: Option<&'a str>,
    },
    CollectionEnd,
    /// The start of the stream or of a document.
    Other,
}

/// libyaml's error, with byte offsets into the input.
pub struct SyntaxError {
    pub problem: String,
    pub offset: usize,
    /// What was being read, and where it began.
    pub context: Option<(String, usize)>,
}

/// Turns one text into events.
pub struct Parser<'input> {
    /// The parser points into itself, so it must not move, nor be reached through a `Box`.
    parser: NonNull<sys::yaml_parser_t>,
    /// The last event, which owns the strings that `next` lent out.
    event: sys::yaml_event_t,
    input: PhantomData<&'input str>,
}

impl<'input> Parser<'input> {
    pub fn new(input: &'input str) -> Self {
        let parser = NonNull::from(Box::leak(Box::new(MaybeUninit::<sys::yaml_parser_t>::uninit()))).cast();
        // SAFETY: `initialize` writes the whole parser and aborts if it cannot allocate. The input outlives
        // `self`. An all-zero event is the valid "no event", which owns nothing.
        unsafe {
            let _ = sys::yaml_parser_initialize(parser.as_ptr());
            sys::yaml_parser_set_encoding(parser.as_ptr(), sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(parser.as_ptr(), input.as_ptr(), input.len() as u64);
            Self { parser, event: MaybeUninit::zeroed().assume_init(), input: PhantomData }
        }
    }

    /// The next event and its byte offset.
    #[inline]
    pub fn next(&mut self) -> Result<(Event<'_>, usize), SyntaxError> {
        // SAFETY: the parser is initialised. The event is valid at all times: `delete` and `parse` zero it
        // first. Its strings live until the next call, which the returned borrow of `self` rules out, and
        // each union field is read only under its own event type.
        unsafe {
            sys::yaml_event_delete(&mut self.event);
            if !sys::yaml_parser_parse(self.parser.as_ptr(), &mut self.event).ok {
                return Err(self.error());
            }
            let data = &self.event.data;
            let event = match self.event.type_ {
                sys::YAML_SCALAR_EVENT => Event::Scalar {
                    // The input is UTF-8, and the scanner refuses escapes that are not Unicode scalar values.
                    text: str::from_utf8_unchecked(std::slice::from_raw_parts(
                        data.scalar.value,
                        data.scalar.length as usize,
                    )),
                    quote: quote_of(data.scalar.style),
                    anchor: optional_text(data.scalar.anchor),
                    tag: optional_text(data.scalar.tag),
                },
                sys::YAML_MAPPING_START_EVENT => Event::MapStart {
                    style: match data.mapping_start.style {
                        sys::YAML_FLOW_MAPPING_STYLE => CollectionStyle::Flow,
                        _ => CollectionStyle::Block,
                    },
                    anchor: optional_text(data.mapping_start.anchor),
                },
                sys::YAML_SEQUENCE_START_EVENT => Event::ListStart {
                    style: match data.sequence_start.style {
                        sys::YAML_FLOW_SEQUENCE_STYLE => CollectionStyle::Flow,
                        _ => CollectionStyle::Block,
                    },
                    anchor: optional_text(data.sequence_start.anchor),
                },
                sys::YAML_MAPPING_END_EVENT | sys::YAML_SEQUENCE_END_EVENT => Event::CollectionEnd,
                sys::YAML_ALIAS_EVENT => Event::Alias(optional_text(data.alias.anchor).unwrap_or_default()),
                sys::YAML_DOCUMENT_END_EVENT => Event::DocumentEnd,
                sys::YAML_STREAM_END_EVENT | sys::YAML_NO_EVENT => Event::StreamEnd,
                _ => Event::Other,
            };
            Ok((event, self.event.start_mark.index as usize))
        }
    }

    #[cold]
    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        unsafe {
            let parser = self.parser.as_ref();
            let offset =
                if parser.error == sys::YAML_READER_ERROR { parser.problem_offset } else { parser.problem_mark.index };
            SyntaxError {
                problem: optional_text(parser.problem.cast()).unwrap_or("unreadable input").to_owned(),
                offset: offset as usize,
                context: optional_text(parser.context.cast())
                    .map(|text| (text.to_owned(), parser.context_mark.index as usize)),
            }
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: the event and the parser are valid and not used again, and the allocation is the `Box` that `new`
        // leaked.
        unsafe {
            sys::yaml_event_delete(&mut self.event);
            sys::yaml_parser_delete(self.parser.as_ptr());
            drop(Box::from_raw(self.parser.cast::<MaybeUninit<sys::yaml_parser_t>>().as_ptr()));
        }
    }
}

/// # Safety
/// `pointer` is null, or a C string that lives for `'a`.
#[inline]
unsafe fn optional_text<'a>(pointer: *const u8) -> Option<&'a str> {
    // SAFETY: as the caller promises. A tag's `%` escapes may be invalid UTF-8, so this is checked.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) }.to_str().unwrap_or("?"))
}

fn quote_of(style: sys::yaml_scalar_style_t) -> Quote {
    match style {
        sys::YAML_SINGLE_QUOTED_SCALAR_STYLE => Quote::Single,
        sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE => Quote::Double,
        sys::YAML_LITERAL_SCALAR_STYLE => Quote::Literal,
        sys::YAML_FOLDED_SCALAR_STYLE => Quote::Folded,
        _ => Quote::Plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scalars(input: &str) -> Result<Vec<(String, usize)>, SyntaxError> {
        let (mut parser, mut found) = (Parser::new(input), Vec::new());
        loop {
            match parser.next()? {
                (Event::Scalar { text, .. }, offset) => found.push((text.to_owned(), offset)),
                (Event::StreamEnd, _) => return Ok(found),
                _ => {}
            }
        }
    }

    #[test]
    fn offsets_count_bytes() {
        let found = scalars("é: &a !t [\"\\0\", *a]\nb:\n").ok().unwrap();
        assert_eq!(found[..3], [("é".into(), 0), ("\0".into(), 11), ("b".into(), 21)]);
    }

    #[test]
    fn survives_errors_and_being_dropped_midway() {
        assert_eq!(scalars("a: [b\n").err().unwrap().context.unwrap().1, 3);
        assert_eq!(scalars("a: \u{1}").err().unwrap().offset, 3);
        assert!(scalars("\"\\ud800\"").is_err());
        let mut parser = Parser::new("[&x a, b]");
        assert_eq!((0..4).filter(|_| parser.next().is_ok()).count(), 4);
    }
}

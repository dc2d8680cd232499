//! A file's content as sops sees it in every format: ordered, with comments among the values.
//!
//! Nothing here is `Debug`, so that plain text cannot slip into a message.

/// A value, encrypted or not. Cipher text is `Text`.
#[derive(Clone)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Need not be UTF-8: a whole binary file is one.
    Text(Vec<u8>),
    /// In RFC 3339's form.
    Time(String),
    List(Vec<Item<Value>>),
    Map(Branch),
}

/// A map, in the order written.
pub type Branch = Vec<Item<Entry>>;

/// One key of a map, and its value.
#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub value: Value,
}

/// A member of a list or a map, or a comment between members.
#[derive(Clone)]
pub enum Item<T> {
    Member(T),
    Comment(Comment),
}

/// A comment, without its `#`.
#[derive(Clone)]
pub struct Comment {
    pub text: String,
    pub placement: Placement,
}

/// Where a comment is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    OwnLine,
    /// The comment stands at the end of the next member's line.
    Inline,
}

/// Something that only `sops` itself reads or prints exactly. The text names it in a message.
#[derive(Clone, Copy)]
pub struct Unsupported(pub &'static str);

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T> Item<T> {
    pub fn comment(text: &str) -> Self {
        Self::Comment(Comment { text: text.into(), placement: Placement::OwnLine })
    }

    pub fn member(&self) -> Option<&T> {
        if let Self::Member(member) = self { Some(member) } else { None }
    }
}

impl Item<Entry> {
    pub fn entry(key: &str, value: Value) -> Self {
        Self::Member(Entry { key: key.into(), value })
    }
}

/// The items that are not comments.
pub fn members<T>(items: &[Item<T>]) -> impl Iterator<Item = &T> {
    items.iter().filter_map(Item::member)
}

pub fn utf8(bytes: &[u8]) -> Result<&str, Unsupported> {
    str::from_utf8(bytes).map_err(|_| Unsupported("a value that is not UTF-8"))
}

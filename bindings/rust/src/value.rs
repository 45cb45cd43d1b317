/// The value of an attribute or a parameter.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    Null,
    /// True or false.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// NaN is stored as null.
    Float(f64),
    /// Text.
    String(String),
    /// Microseconds since 1970 began in UTC.
    Timestamp(i64),
    /// For attributes, not for parameters.
    StringList(Vec<String>),
    /// Only what the column `_payload` holds.
    Bytes(Vec<u8>),
}

macro_rules! convert {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

convert!(
    bool => Bool, i32 => Int, u32 => Int, i64 => Int, f32 => Float, f64 => Float,
    &str => String, String => String, Vec<String> => StringList
);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

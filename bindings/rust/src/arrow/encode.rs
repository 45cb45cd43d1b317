use std::collections::HashMap;
use std::mem::discriminant;
use std::os::raw::c_void;
use std::ptr;

use crate::call::{c_string, Plain};
use crate::{ffi, Error, Result, Value};

enum Buffer {
    Absent,
    Bytes(Vec<u8>),
    Words(Vec<i64>),
}

/// An Arrow array for the library to borrow. Its structs point into its vectors, whose elements
/// stay where they are when it moves.
pub struct Batch {
    pub schema: ffi::ArrowSchema,
    pub array: ffi::ArrowArray,
    _texts: [Vec<u8>; 2],
    _buffers: (Vec<Buffer>, Vec<*const c_void>),
    _children: (
        Vec<Batch>,
        Vec<*mut ffi::ArrowSchema>,
        Vec<*mut ffi::ArrowArray>,
    ),
}

impl Batch {
    /// A record batch of the named values of each row, unless there are none.
    pub fn encode<'a>(
        rows: impl ExactSizeIterator<Item = &'a [(&'a str, Value)]>,
    ) -> Result<Option<Self>> {
        let row_count = rows.len();
        let mut columns = Vec::new(); // in the order of first use
        let mut places = HashMap::new();
        for (i, row) in rows.enumerate() {
            for (name, value) in row {
                let place = *places.entry(name).or_insert_with(|| {
                    columns.push((name, vec![&Value::Null; row_count]));
                    columns.len() - 1
                });
                columns[place].1[i] = value;
            }
        }
        if columns.is_empty() {
            return Ok(None);
        }
        let children = columns
            .iter()
            .map(|(name, values)| Self::column(name, values))
            .collect::<Result<_>>()?;
        Self::new("+s", "", row_count, 0, vec![Buffer::Absent], children).map(Some)
    }

    fn column(name: &str, values: &[&Value]) -> Result<Self> {
        let mut buffers = vec![bits(values, |value| *value != Value::Null)];
        let mut children = Vec::new();
        let format = match first_of_one_type(name, values)? {
            Value::Null => {
                buffers.clear();
                "n"
            }
            Value::Bool(_) => {
                buffers.push(bits(values, |value| *value == Value::Bool(true)));
                "b"
            }
            Value::Int(_) => {
                buffers.push(words(values));
                "l"
            }
            Value::Float(_) => {
                buffers.push(words(values));
                "g"
            }
            Value::Timestamp(_) => {
                buffers.push(words(values));
                "tsu:UTC"
            }
            Value::String(_) => {
                buffers.extend(strings(values.iter().map(|value| as_str(value))));
                "U"
            }
            Value::StringList(_) => {
                let lists = values.iter().map(|value| as_list(value));
                buffers.push(offsets(lists.clone().map(<[_]>::len)));
                let items = lists.flatten().map(String::as_str);
                let [starts, text] = strings(items.clone());
                let item_buffers = vec![Buffer::Absent, starts, text];
                children.push(Self::new(
                    "U",
                    "item",
                    items.count(),
                    0,
                    item_buffers,
                    Vec::new(),
                )?);
                "+L"
            }
            Value::Bytes(_) => {
                let message = format!("{name:?} holds bytes; store them as the payload");
                return Err(Error::bad_argument(message));
            }
        };
        let null_count = values
            .iter()
            .filter(|&&value| *value == Value::Null)
            .count();
        Self::new(format, name, values.len(), null_count, buffers, children)
    }

    fn new(
        format: &str,
        name: &str,
        length: usize,
        null_count: usize,
        buffers: Vec<Buffer>,
        mut children: Vec<Self>,
    ) -> Result<Self> {
        let format = c_string(format)?.into_bytes_with_nul();
        let name = c_string(name)?.into_bytes_with_nul();
        let mut starts: Vec<_> = buffers.iter().map(Buffer::as_ptr).collect();
        let (mut schemas, mut arrays): (Vec<_>, Vec<_>) = children
            .iter_mut()
            .map(|child| {
                (
                    ptr::addr_of_mut!(child.schema),
                    ptr::addr_of_mut!(child.array),
                )
            })
            .unzip();
        Ok(Self {
            schema: ffi::ArrowSchema {
                format: format.as_ptr().cast(),
                name: name.as_ptr().cast(),
                flags: ffi::ARROW_FLAG_NULLABLE,
                n_children: children.len() as i64,
                children: schemas.as_mut_ptr(),
                release: Some(keep),
                ..Plain::zeroed()
            },
            array: ffi::ArrowArray {
                length: length as i64,
                null_count: null_count as i64,
                n_buffers: buffers.len() as i64,
                buffers: starts.as_mut_ptr(),
                n_children: children.len() as i64,
                children: arrays.as_mut_ptr(),
                release: Some(keep),
                ..Plain::zeroed()
            },
            _texts: [format, name],
            _buffers: (buffers, starts),
            _children: (children, schemas, arrays),
        })
    }
}

impl Buffer {
    fn as_ptr(&self) -> *const c_void {
        match self {
            Self::Absent => ptr::null(),
            Self::Bytes(bytes) => bytes.as_ptr().cast(),
            Self::Words(words) => words.as_ptr().cast(),
        }
    }
}

/// The release callback of a batch that the library only borrows, and so never releases.
extern "C" fn keep<T>(_: *mut T) {}

/// The first value that is not null, if all others have its type.
fn first_of_one_type<'a>(name: &str, values: &[&'a Value]) -> Result<&'a Value> {
    let mut first = &Value::Null;
    for (i, &value) in values.iter().enumerate() {
        if *first == Value::Null {
            first = value;
        } else if *value != Value::Null && discriminant(value) != discriminant(first) {
            let fault = format!("has another type in {name:?} than earlier rows; convert it");
            return Err(Error::bad_row(i, fault));
        }
    }
    Ok(first)
}

fn bits(values: &[&Value], is_set: impl Fn(&Value) -> bool) -> Buffer {
    let pack = |eight: &[&Value]| {
        eight
            .iter()
            .rfold(0, |byte, value| (byte << 1) | u8::from(is_set(value)))
    };
    Buffer::Bytes(values.chunks(8).map(pack).collect())
}

fn words(values: &[&Value]) -> Buffer {
    let word = |value: &&Value| match value {
        Value::Int(integer) | Value::Timestamp(integer) => *integer,
        Value::Float(real) => real.to_bits() as i64,
        _ => 0,
    };
    Buffer::Words(values.iter().map(word).collect())
}

fn offsets(lengths: impl Iterator<Item = usize>) -> Buffer {
    let ends = lengths.scan(0, |end, length| {
        *end += length as i64;
        Some(*end)
    });
    Buffer::Words([0].into_iter().chain(ends).collect())
}

/// The offsets, and the bytes.
fn strings<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> [Buffer; 2] {
    [
        offsets(texts.clone().map(str::len)),
        Buffer::Bytes(texts.collect::<String>().into_bytes()),
    ]
}

fn as_str(value: &Value) -> &str {
    match value {
        Value::String(text) => text,
        _ => "",
    }
}

fn as_list(value: &Value) -> &[String] {
    match value {
        Value::StringList(items) => items,
        _ => &[],
    }
}

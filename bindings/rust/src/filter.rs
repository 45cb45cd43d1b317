use std::marker::PhantomData;

use crate::call::{c_text, narrow, Plain};
use crate::{ffi, Error, Result, Value};

/// An SQL condition on attributes, `_key` and `_id`.
#[derive(Clone, Debug)]
pub struct Filter {
    sql: String,
    params: Vec<Value>,
}

/// A filter as the library takes it.
pub struct CFilter<'a> {
    pub raw: ffi::vs_filter,
    _params: Vec<ffi::vs_param>,
    _texts: PhantomData<&'a Filter>,
}

impl Filter {
    /// Such as `year >= ? AND tenant = ?`. It is parsed when it is used.
    pub fn new(sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            params: Vec::new(),
        }
    }

    /// The value of the next `?`, which is never parsed as SQL.
    pub fn param(mut self, value: impl Into<Value>) -> Self {
        self.params.push(value.into());
        self
    }

    pub(crate) fn to_c(&self) -> Result<CFilter<'_>> {
        let params = self
            .params
            .iter()
            .map(c_param)
            .collect::<Result<Vec<_>>>()?;
        Ok(CFilter {
            raw: ffi::vs_filter {
                size: ffi::vs_filter::SIZE,
                param_count: narrow(params.len(), "the number of parameters")?,
                sql: c_text(&self.sql),
                params: params.as_ptr(),
            },
            _params: params,
            _texts: PhantomData,
        })
    }
}

fn c_param(value: &Value) -> Result<ffi::vs_param> {
    let mut param = ffi::vs_param::zeroed();
    match value {
        Value::Null => param.r#type = ffi::VS_NULL,
        Value::Bool(truth) => (param.r#type, param.integer) = (ffi::VS_BOOL, (*truth).into()),
        Value::Int(integer) => (param.r#type, param.integer) = (ffi::VS_INT64, *integer),
        Value::Float(real) => (param.r#type, param.real) = (ffi::VS_FLOAT64, *real),
        Value::String(text) => (param.r#type, param.text) = (ffi::VS_STRING, c_text(text)),
        Value::Timestamp(time) => (param.r#type, param.integer) = (ffi::VS_TIMESTAMP, *time),
        Value::StringList(_) | Value::Bytes(_) => {
            return Err(Error::bad_argument(
                "a list is no parameter; write a ? for each element",
            ))
        }
    }
    Ok(param)
}

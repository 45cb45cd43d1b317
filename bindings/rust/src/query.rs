use std::ptr;

use crate::call::{c_string, check, narrow, Plain};
use crate::{ffi, Error, Filter, Result};

/// How vectors are scored. Of rows that tie, the smaller id wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
pub enum Metric {
    /// The squared distance, smallest first.
    L2 = ffi::VS_L2,
    /// The inner product, largest first.
    Ip = ffi::VS_IP,
    /// The cosine, largest first.
    Cosine = ffi::VS_COSINE,
}

impl Metric {
    pub(crate) fn from_code(code: i32) -> Result<Self> {
        [Self::L2, Self::Ip, Self::Cosine]
            .into_iter()
            .find(|&known| known as i32 == code)
            .ok_or_else(|| Error::unknown("metric", code))
    }
}

/// A row that a query found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// In a file, the row number.
    pub id: i64,
    /// Exact, by the metric.
    pub score: f32,
}

/// A search for the k nearest rows.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    vector: &'a [f32],
    k: usize,
    filter: Option<&'a Filter>,
    within: Option<f32>,
    group_by: Option<&'a str>,
    ef: Option<u32>,
    exact: bool,
}

impl<'a> Query<'a> {
    /// With the configuration's effort, among all rows.
    pub fn new(vector: &'a [f32], k: usize) -> Self {
        Self {
            vector,
            k,
            filter: None,
            within: None,
            group_by: None,
            ef: None,
            exact: false,
        }
    }

    /// Only rows that pass the filter.
    pub fn filter(mut self, filter: &'a Filter) -> Self {
        self.filter = Some(filter);
        self
    }

    /// Only scores at least this near.
    pub fn within(mut self, score: f32) -> Self {
        self.within = Some(score);
        self
    }

    /// The best row of each of the k best values of an attribute.
    pub fn group_by(mut self, attribute: &'a str) -> Self {
        self.group_by = Some(attribute);
        self
    }

    /// The effort of the first phase, in place of the configuration's.
    pub fn ef(mut self, ef: u32) -> Self {
        self.ef = Some(ef);
        self
    }

    /// Scores every row instead of using the index.
    pub fn exact(mut self) -> Self {
        self.exact = true;
        self
    }

    pub(crate) fn search(&self, collection: *mut ffi::vs_collection) -> Result<Vec<Hit>> {
        let filter = self.filter.map(Filter::to_c).transpose()?;
        let group_by = self.group_by.map(c_string).transpose()?;
        let options = ffi::vs_search_options {
            exact: self.exact.into(),
            ef: self.ef.map_or(-1, |ef| ef.try_into().unwrap_or(i32::MAX)),
            r#where: filter.as_ref().map_or(ptr::null(), |filter| &filter.raw),
            within: self.within.as_ref().map_or(ptr::null(), |score| score),
            group_by: group_by.as_ref().map_or(ptr::null(), |name| name.as_ptr()),
            ..Plain::defaults(ffi::vs_search_options_init)
        };
        find_hits(self.vector, self.k, |batch, error| unsafe {
            ffi::vs_collection_search(collection, &options, batch, error)
        })
    }
}

/// Has `find` answer a batch of one query.
pub fn find_hits(
    query: &[f32],
    k: usize,
    find: impl FnOnce(*mut ffi::vs_query_batch, *mut ffi::vs_error) -> i32,
) -> Result<Vec<Hit>> {
    if !(1..=ffi::VS_MAX_K).contains(&k) {
        return Err(Error::bad_argument(format!(
            "k is {k}; give 1 to {}",
            ffi::VS_MAX_K
        )));
    }
    let (mut ids, mut scores) = (vec![0; k], vec![0.0; k]);
    let mut batch = ffi::vs_query_batch {
        size: ffi::vs_query_batch::SIZE,
        dimension: narrow(query.len(), "the dimension")?,
        queries: query.as_ptr(),
        query_count: 1,
        k: k as u32,
        threads: 1,
        ids: ids.as_mut_ptr(),
        scores: scores.as_mut_ptr(),
        ..Plain::zeroed()
    };
    check(|error| find(&mut batch, error))?;
    let hits = ids
        .into_iter()
        .zip(scores)
        .map(|(id, score)| Hit { id, score });
    Ok(hits.take_while(|hit| hit.id >= 0).collect())
}

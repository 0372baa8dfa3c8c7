//! The little that a driver must do.

use std::borrow::Cow;

use ambit_core::{Key, Time};

use crate::{Result, TenantId, fault};

#[derive(Clone, Copy)]
pub enum Access {
    Read(TenantId),
    Write(TenantId),
    Fleet,
}

/// Parameters are `$1`, `$2`, and so on. A driver may put off `begin`, `put` and `remove`, and
/// report their errors with the next query or the commit.
pub trait Sql: Send {
    fn is_open(&self) -> bool;
    fn begin(&mut self, access: Access) -> Result<()>;
    /// Lets a fleet transaction reach one tenant's rows.
    fn enter(&mut self, tenant: TenantId) -> Result<()>;
    fn commit(&mut self) -> Result<()>;
    fn query(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>>;
    /// As `query`, and no other writer gets past the rows that it reads until the commit.
    fn query_for_update(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>>;
    /// `values` holds the rows one after another, each with all of the table's columns.
    fn put(&mut self, table: &'static Table, values: &[Value<'_>]) -> Result<()>;
    /// `keys` holds values of the table's key, which is its second column.
    fn remove(&mut self, table: &'static Table, tenant: TenantId, keys: &[Value<'_>])
    -> Result<()>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Int,
    Text,
    Blob,
}

/// A tenant's table, whose first column is the tenant.
pub struct Table {
    pub name: &'static str,
    pub columns: &'static [(&'static str, Kind)],
    /// The primary key, if `put` may replace a row. Otherwise rows are only ever added.
    pub replaces_by: Option<&'static str>,
}

impl Table {
    pub fn column_list(&self) -> String {
        self.columns.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }

    pub fn key(&self) -> &'static str {
        self.columns.get(1).map_or("tenant", |(name, _)| name)
    }

    /// The statement that writes the rows which `source` yields.
    pub fn put_sql(&self, source: &str) -> String {
        let insert = format!("INSERT INTO {} ({}) {source}", self.name, self.column_list());
        let Some(key) = self.replaces_by else { return insert };
        let others =
            self.columns.iter().skip(1).filter(|(name, _)| !key.split(", ").any(|k| k == *name));
        let updates: Vec<_> = others.map(|(name, _)| format!("{name} = excluded.{name}")).collect();
        format!("{insert} ON CONFLICT ({key}) DO UPDATE SET {}", updates.join(", "))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value<'a> {
    #[default]
    Null,
    Int(i64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub fn to_static(&self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Int(number) => Value::Int(*number),
            Self::Text(text) => text.to_string().into(),
            Self::Blob(bytes) => bytes.to_vec().into(),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Null | Self::Int(_) => 8,
            Self::Text(text) => text.len(),
            Self::Blob(bytes) => bytes.len(),
        }
    }
}

macro_rules! values_from {
    ($($type:ty => |$value:ident| $conversion:expr),+ $(,)?) => {$(
        impl<'a> From<$type> for Value<'a> {
            fn from($value: $type) -> Self {
                $conversion
            }
        }
    )+};
}

values_from! {
    i64 => |number| Self::Int(number),
    u64 => |number| Self::Int(number.cast_signed()),
    bool => |flag| Self::Int(flag.into()),
    Time => |time| Self::Int(time.0),
    TenantId => |tenant| Self::Int(tenant.0),
    &'a str => |text| Self::Text(text.into()),
    String => |text| Self::Text(text.into()),
    &'a [u8] => |bytes| Self::Blob(bytes.into()),
    Vec<u8> => |bytes| Self::Blob(bytes.into()),
    Key => |key| key.0.to_be_bytes().to_vec().into(),
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Builds a list of values from whatever converts to one.
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::sql::Value::from($value)),*] };
}
pub(crate) use values;

/// One row of an answer, read from left to right.
pub struct Row(pub std::vec::IntoIter<Value<'static>>);

impl Row {
    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        self.0.next().and_then(T::from_value).ok_or_else(|| fault("a stored row is damaged"))
    }

    /// For a column that holds a word or an id as text.
    pub fn parse<T: std::str::FromStr>(&mut self) -> Result<T> {
        self.take::<String>()?.parse().map_err(|_| fault("a stored word is damaged"))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_str(&self.take::<String>()?).map_err(fault)
    }
}

pub trait FromValue: Sized {
    fn from_value(value: Value<'static>) -> Option<Self>;
}

macro_rules! values_into {
    ($($type:ty => |$variant:ident($value:ident)| $conversion:expr),+ $(,)?) => {$(
        impl FromValue for $type {
            fn from_value(value: Value<'static>) -> Option<Self> {
                let Value::$variant($value) = value else { return None };
                Some($conversion)
            }
        }
    )+};
}

values_into! {
    i64 => |Int(number)| number,
    u64 => |Int(number)| number.cast_unsigned(),
    bool => |Int(number)| number != 0,
    Time => |Int(number)| Time(number),
    String => |Text(text)| text.into_owned(),
    Vec<u8> => |Blob(bytes)| bytes.into_owned(),
    Key => |Blob(bytes)| Key(u128::from_be_bytes(bytes.as_ref().try_into().ok()?)),
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<'static>) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// Reads every row of an answer.
pub fn each<T>(
    rows: Result<Vec<Row>>,
    mut read: impl FnMut(&mut Row) -> Result<T>,
) -> Result<Vec<T>> {
    rows?.iter_mut().map(&mut read).collect()
}

/// Reads the first row of an answer, if it has one.
pub fn first<T>(
    rows: Result<Vec<Row>>,
    read: impl FnOnce(&mut Row) -> Result<T>,
) -> Result<Option<T>> {
    rows?.first_mut().map(read).transpose()
}

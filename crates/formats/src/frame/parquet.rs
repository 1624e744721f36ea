//! A frame to and from Parquet.

use std::sync::Arc;

use checkrein_market::Time;
use parquet::{
    basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical, ZstdLevel},
    data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type},
    errors::{ParquetError, Result},
    file::{
        properties::WriterProperties,
        reader::FileReader,
        writer::{SerializedColumnWriter, SerializedFileWriter},
    },
    record::Field,
    schema::types::{Type, TypePtr},
};

use super::{Column, Frame, Kind, Value, cut_to_milliseconds, date};
use crate::{Error, draft::DAY, error::quoted, limits};

pub(super) fn write(frame: &Frame) -> Result<Vec<u8>> {
    let fields = frame.columns.iter().map(field).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("dataset").with_fields(fields).build()?;
    let zstd = Compression::ZSTD(ZstdLevel::default());
    let properties = WriterProperties::builder().set_compression(zstd).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into())?;
    let mut group = file.next_row_group()?;
    for Column { kind, values, .. } in &frame.columns {
        let missing = || ParquetError::General("the schema has too few columns".into());
        let out = group.next_column()?.ok_or_else(missing)?;
        let millis = |value: &Value| value.time().map(Time::millis);
        match kind {
            Kind::Boolean => put::<BoolType>(out, values, |value| match *value {
                Value::Boolean(flag) => Some(flag),
                _ => None,
            }),
            Kind::Integer => put::<Int64Type>(out, values, |value| match *value {
                Value::Integer(whole) => Some(whole),
                _ => None,
            }),
            Kind::Number => put::<DoubleType>(out, values, Value::number),
            Kind::Date => {
                put::<Int32Type>(out, values, |value| Some((millis(value)? / DAY) as i32))
            }
            Kind::Time | Kind::LocalTime => put::<Int64Type>(out, values, millis),
            Kind::Text => put::<ByteArrayType>(out, values, |value| match value {
                Value::Text(text) => Some(text.as_ref().into()),
                _ => None,
            }),
        }?;
    }
    group.close()?;
    file.into_inner()
}

fn field(column: &Column) -> Result<TypePtr> {
    let stamp = |is_utc| Some(LogicalType::timestamp(is_utc, TimeUnit::MILLIS));
    let (physical, logical) = match column.kind {
        Kind::Boolean => (Physical::BOOLEAN, None),
        Kind::Integer => (Physical::INT64, None),
        Kind::Number => (Physical::DOUBLE, None),
        Kind::Date => (Physical::INT32, Some(LogicalType::Date)),
        Kind::Time => (Physical::INT64, stamp(true)),
        Kind::LocalTime => (Physical::INT64, stamp(false)),
        Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    let field = Type::primitive_type_builder(&column.name, physical).with_logical_type(logical);
    field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
}

fn put<T: DataType>(
    mut out: SerializedColumnWriter<'_>,
    values: &[Value],
    convert: impl Fn(&Value) -> Option<T::T>,
) -> Result<()> {
    let (mut present, mut known) = (Vec::new(), Vec::new());
    for value in values.iter().map(convert) {
        present.push(i16::from(value.is_some()));
        known.extend(value);
    }
    out.typed::<T>().write_batch(&known, Some(&present), None)?;
    out.close()
}

pub(crate) fn read(bytes: &[u8]) -> Result<Frame, Error> {
    let damaged = |why| Error::damaged("Parquet", why);
    let file = crate::read::parquet::open(bytes::Bytes::copy_from_slice(bytes))?;
    let fields = file.metadata().file_metadata().schema().get_fields();
    let mut readers: Vec<_> = fields.iter().map(|field| Reader::of(field)).collect();
    let declared = usize::try_from(file.metadata().file_metadata().num_rows()).unwrap_or_default();
    let check = |rows: usize| {
        let cells = rows.saturating_mul(fields.len().max(1));
        limits::check_count("the number of cells", cells, limits::FRAME_CELLS)
    };
    check(declared)?;
    // A row is built whole, and a few bytes can declare a list of any length.
    let schema = file.metadata().file_metadata().schema_descr();
    if let Some(list) = schema.columns().iter().position(|leaf| leaf.max_rep_level() > 0) {
        return Err(unfit(schema.get_column_root(list).name()));
    }
    let mut text_bytes = 0;
    for (count, row) in file.get_row_iter(None).map_err(damaged)?.enumerate() {
        for (reader, (_, field)) in readers.iter_mut().zip(row.map_err(damaged)?.into_columns()) {
            // One long text in a dictionary can stand in any number of rows.
            text_bytes += if let Field::Str(text) = &field { text.len() as u64 } else { 0 };
            reader.take(field)?;
        }
        check(count)?;
        limits::check_bytes("its text", text_bytes, limits::UNPACKED_BYTES)?;
    }
    let cut = readers.iter().filter(|reader| reader.was_cut);
    let notes = cut.map(|reader| cut_to_milliseconds(reader.name)).collect();
    Frame::new(readers.into_iter().map(Reader::finish).collect(), notes)
}

fn unfit(column: &str) -> Error {
    Error::Columns(format!(
        "{} holds lists, groups, bytes or numbers that are too large; make it text or drop it",
        quoted(column)
    ))
}

struct Reader<'a> {
    name: &'a str,
    is_float: bool,
    is_local: bool,
    is_nanoseconds: bool,
    was_cut: bool,
    values: Vec<Value>,
}

impl<'a> Reader<'a> {
    fn of(field: &'a Type) -> Self {
        let stamp = match field.get_basic_info().logical_type_ref() {
            Some(LogicalType::Timestamp(stamp)) => Some(stamp),
            _ => None,
        };
        Self {
            name: field.name(),
            is_float: field.is_primitive() && field.get_physical_type() == Physical::DOUBLE,
            is_local: stamp.is_some_and(|stamp| !stamp.is_adjusted_to_u_t_c),
            is_nanoseconds: stamp.is_some_and(|stamp| stamp.unit == TimeUnit::NANOS),
            was_cut: false,
            values: Vec::new(),
        }
    }

    fn take(&mut self, field: Field) -> Result<(), Error> {
        let value = match field {
            Field::Null => Value::Null,
            Field::Bool(flag) => Value::Boolean(flag),
            Field::Long(count) if self.is_nanoseconds => self.time(count, 1_000_000),
            Field::TimestampMicros(count) => self.time(count, 1000),
            Field::TimestampMillis(count) => self.time(count, 1),
            Field::Date(days) => date(days),
            Field::Byte(whole) => Value::Integer(whole.into()),
            Field::Short(whole) => Value::Integer(whole.into()),
            Field::Int(whole) => Value::Integer(whole.into()),
            Field::Long(whole) => Value::Integer(whole),
            Field::UByte(whole) => Value::Integer(whole.into()),
            Field::UShort(whole) => Value::Integer(whole.into()),
            Field::UInt(whole) => Value::Integer(whole.into()),
            Field::ULong(whole) if let Ok(whole) = whole.try_into() => Value::Integer(whole),
            Field::Double(number) => Value::finite(number),
            // By way of its digits, so that a stored 4.1 is not 4.099999904632568.
            Field::Float(_) | Field::Float16(_) | Field::Decimal(_) => {
                field.to_string().parse().map_or(Value::Null, Value::finite)
            }
            Field::Str(text) => Value::Text(text.into()),
            Field::TimeMillis(_) | Field::TimeMicros(_) => Value::Text(field.to_string().into()),
            _ => return Err(unfit(self.name)),
        };
        self.values.push(value);
        Ok(())
    }

    fn time(&mut self, count: i64, per_millisecond: i64) -> Value {
        self.was_cut |= count % per_millisecond != 0;
        let time = Time::from_millis(count.div_euclid(per_millisecond));
        if self.is_local { Value::LocalTime(time) } else { Value::Time(time) }
    }

    fn finish(self) -> Column {
        let column = Column::new(self.name.into(), self.values);
        if self.is_float { Column { kind: Kind::Number, ..column } } else { column }
    }
}

//! Decodes one Parquet column.

use checkrein_market::all_finite;
use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit, Type},
    data_type::{
        ByteArray, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType,
        Int32Type, Int64Type, Int96Type,
    },
    errors::{ParquetError, Result},
    file::reader::FileReader,
    schema::types::ColumnDescriptor,
};

use crate::{
    draft::{Clock, DAY},
    read::{scan, table::Cell},
};

/// Few enough that a batch is still in the cache when it is converted.
const BATCH_ROWS: usize = 4096;
/// Stands for a null or impossible time.
const NO_TIME: i64 = i64::MIN;

#[derive(Debug, Default)]
pub(super) enum Values {
    /// A column that is not used, or holds nothing that bars can.
    #[default]
    Unread,
    Numbers(Vec<f64>),
    Times(Vec<i64>, Clock),
    Texts(Vec<Option<ByteArray>>),
}

#[derive(Debug, Default)]
pub(super) struct Column {
    pub(super) values: Values,
    /// Every value is a finite number or a possible time.
    pub(super) is_whole: bool,
}

impl Column {
    pub(super) fn cell(&self, row: usize) -> Cell<'_> {
        let cell = match &self.values {
            Values::Unread => None,
            Values::Numbers(numbers) => numbers.get(row).map(|&number| Cell::Number(number)),
            Values::Times(times, clock) => times
                .get(row)
                .filter(|&&time| time != NO_TIME)
                .map(|&time| Cell::Time(time, *clock)),
            Values::Texts(texts) => texts
                .get(row)
                .and_then(Option::as_ref)
                .map(|text| Cell::borrowed(text.as_utf8().unwrap_or("\u{fffd}"))),
        };
        cell.unwrap_or(Cell::Empty)
    }
}

pub(super) struct Decoder<'a> {
    pub(super) file: &'a dyn FileReader,
    pub(super) column: usize,
    pub(super) rows: usize,
    /// Rows to set memory aside for before any is read.
    pub(super) reserved: usize,
}

/// What a column of integers counts.
enum Unit {
    Days,
    /// So many to a millisecond, since 1970.
    Since1970(i64, Clock),
    /// So many to one.
    Parts(f64),
}

fn unit(column: &ColumnDescriptor) -> Unit {
    let per_milli = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1_000_000,
    };
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) => {
            let clock = if stamp.is_adjusted_to_u_t_c { Clock::UTC } else { Clock::Wall };
            Unit::Since1970(per_milli(&stamp.unit), clock)
        }
        // A time of day becomes a fraction of a day, as in a spreadsheet.
        (Some(LogicalType::Time(time)), _) => Unit::Parts((DAY * per_milli(&time.unit)) as f64),
        (_, ConvertedType::TIMESTAMP_MILLIS) => Unit::Since1970(1, Clock::UTC),
        (_, ConvertedType::TIMESTAMP_MICROS) => Unit::Since1970(1000, Clock::UTC),
        (_, ConvertedType::DATE) => Unit::Days,
        (_, ConvertedType::DECIMAL) => Unit::Parts(10_f64.powi(column.type_scale())),
        _ => Unit::Parts(1.0),
    }
}

impl Decoder<'_> {
    pub(super) fn decode(&self) -> Result<Column> {
        let column = self.file.metadata().file_metadata().schema_descr().column(self.column);
        let is_decimal = column.converted_type() == ConvertedType::DECIMAL;
        let decimal = |bytes: &[u8]| big_endian(bytes) / 10_f64.powi(column.type_scale());
        match column.physical_type() {
            _ if column.max_rep_level() > 0 => Ok(Column::default()),
            Type::DOUBLE => self.numbers::<DoubleType>(|&value| value),
            // By way of its digits, so that a stored 4.1 is not 4.099999904632568.
            Type::FLOAT => {
                self.numbers::<FloatType>(|value| value.to_string().parse().unwrap_or(f64::NAN))
            }
            Type::INT32 => self.integers::<Int32Type>(unit(&column), |&value| value.into()),
            Type::INT64 => self.integers::<Int64Type>(unit(&column), |&value| value),
            Type::INT96 => self.times::<Int96Type>(Clock::Wall, |value| value.to_millis()),
            Type::BYTE_ARRAY if is_decimal => self.numbers::<ByteArrayType>(|v| decimal(v.data())),
            Type::FIXED_LEN_BYTE_ARRAY if is_decimal => {
                self.numbers::<FixedLenByteArrayType>(|value| decimal(value.data()))
            }
            Type::BYTE_ARRAY => {
                let (texts, _) =
                    self.read::<ByteArrayType, _>(None, |text| Some(text.clone()), |_| true)?;
                Ok(Column { values: Values::Texts(texts), is_whole: false })
            }
            Type::BOOLEAN | Type::FIXED_LEN_BYTE_ARRAY => Ok(Column::default()),
        }
    }

    fn integers<T: DataType>(&self, unit: Unit, widen: impl Fn(&T::T) -> i64) -> Result<Column> {
        // A constant divisor is several times faster than a variable one.
        match unit {
            Unit::Days => self.times::<T>(Clock::Wall, |days| widen(days).saturating_mul(DAY)),
            Unit::Since1970(1, clock) => self.times::<T>(clock, widen),
            Unit::Since1970(1000, clock) => self.times::<T>(clock, |time| widen(time) / 1000),
            Unit::Since1970(_, clock) => self.times::<T>(clock, |time| widen(time) / 1_000_000),
            Unit::Parts(1.0) => self.numbers::<T>(|count| widen(count) as f64),
            Unit::Parts(parts) => self.numbers::<T>(|count| widen(count) as f64 / parts),
        }
    }

    fn numbers<T: DataType>(&self, convert: impl Fn(&T::T) -> f64) -> Result<Column> {
        let (numbers, is_whole) = self.read::<T, _>(f64::NAN, convert, all_finite)?;
        Ok(Column { values: Values::Numbers(numbers), is_whole })
    }

    fn times<T: DataType>(&self, clock: Clock, convert: impl Fn(&T::T) -> i64) -> Result<Column> {
        let (times, is_whole) = self.read::<T, _>(NO_TIME, convert, |times| {
            times.iter().all(|&time| scan::is_plausible(time))
        })?;
        Ok(Column { values: Values::Times(times, clock), is_whole })
    }

    /// The column's values from every row group, and whether all of them are good.
    fn read<T: DataType, V: Clone>(
        &self,
        null: V,
        convert: impl Fn(&T::T) -> V,
        are_good: impl Fn(&[V]) -> bool,
    ) -> Result<(Vec<V>, bool)> {
        let damaged = |why: &str| ParquetError::General(why.to_owned());
        let (mut all, mut is_whole) = (Vec::with_capacity(self.reserved), true);
        let (mut levels, mut batch) = (Vec::new(), Vec::new());
        let schema = self.file.metadata().file_metadata().schema_descr();
        let present = schema.column(self.column).max_def_level();
        for group in 0..self.file.num_row_groups() {
            let reader = self.file.get_row_group(group)?.get_column_reader(self.column)?;
            let mut reader =
                T::get_column_reader(reader).ok_or_else(|| damaged("a column changes type"))?;
            while all.len() <= self.rows {
                levels.clear();
                batch.clear();
                let (rows, _, _) =
                    reader.read_records(BATCH_ROWS, Some(&mut levels), None, &mut batch)?;
                let (start, mut values) = (all.len(), batch.iter().map(&convert));
                match rows {
                    0 => break,
                    _ if rows == batch.len() => all.extend(values),
                    _ => all.extend(levels.iter().map(|&level| {
                        (level == present).then(|| values.next()).flatten().unwrap_or(null.clone())
                    })),
                }
                is_whole &= are_good(all.get(start..).unwrap_or_default());
            }
        }
        if all.len() != self.rows {
            return Err(damaged("a column has more or fewer rows than the file declares"));
        }
        Ok((all, is_whole))
    }
}

/// A two's-complement integer.
fn big_endian(bytes: &[u8]) -> f64 {
    let sign = -i128::from(bytes.first().is_some_and(|&first| first > 127));
    let value =
        bytes.iter().try_fold(sign, |sum, &byte| Some(sum.checked_mul(256)? + i128::from(byte)));
    value.map_or(f64::INFINITY, |value| value as f64)
}

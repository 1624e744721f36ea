//! Writes bars as Parquet that pandas, polars and DuckDB read with the right types.

use std::{
    io::{self, Write},
    ops::Range,
    sync::Arc,
};

use checkrein_market::Bars;
use parquet::{
    basic::Compression,
    data_type::{DataType, DoubleType, Int32Type, Int64Type},
    errors::{ParquetError, Result},
    file::{
        properties::WriterProperties,
        writer::{SerializedFileWriter, SerializedRowGroupWriter},
    },
    schema::parser::parse_message_type,
};

use super::{Fields, series};
use crate::draft::DAY;

const GROUP_ROWS: usize = 1 << 20;

/// Writes the columns of [`write_csv`](crate::write_csv). `time` is a UTC timestamp, or a date
/// for daily and weekly bars, and an unknown number is null.
pub fn write_parquet(out: impl Write + Send, bars: &Bars, fields: Fields) -> io::Result<()> {
    write(out, bars, fields).map_err(io::Error::other)
}

fn write(out: impl Write + Send, bars: &Bars, fields: Fields) -> Result<()> {
    let series = series(bars, fields);
    let intraday = bars.timeframe().is_intraday();
    let time = if intraday { "int64 time (TIMESTAMP(MILLIS,true))" } else { "int32 time (DATE)" };
    let numbers: String =
        series.iter().map(|(name, _)| format!("optional double {name};")).collect();
    let schema = parse_message_type(&format!("message bars {{ required {time}; {numbers} }}"))?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))?;
    for (index, times) in bars.time.chunks(GROUP_ROWS).enumerate() {
        let rows: Range<usize> = index * GROUP_ROWS..index * GROUP_ROWS + times.len();
        let mut group = file.next_row_group()?;
        let millis = times.iter().map(|time| time.millis());
        if intraday {
            column::<Int64Type, _>(&mut group, millis.collect(), None)?;
        } else {
            let days = millis.map(|millis| millis.div_euclid(DAY) as i32);
            column::<Int32Type, _>(&mut group, days.collect(), None)?;
        }
        for (_, values) in &series {
            let values = values.get(rows.clone()).unwrap_or_default();
            let present: Vec<i16> = values.iter().map(|value| value.is_finite().into()).collect();
            let known = values.iter().copied().filter(|value| value.is_finite());
            column::<DoubleType, _>(&mut group, known.collect(), Some(&present))?;
        }
        group.close()?;
    }
    file.close().map(drop)
}

fn column<T: DataType, W: Write + Send>(
    group: &mut SerializedRowGroupWriter<'_, W>,
    values: Vec<T::T>,
    present: Option<&[i16]>,
) -> Result<()> {
    let missing = || ParquetError::General("the schema has too few columns".to_owned());
    let mut column = group.next_column()?.ok_or_else(missing)?;
    column.typed::<T>().write_batch(&values, present, None)?;
    column.close()
}

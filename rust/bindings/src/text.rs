//! Arrow strings in their three layouts, and NumPy's fixed-width values, as keys to encode.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_schema::DataType;
use numpy::IntoPyArray;
use plainfit_core::encode::{self, Dictionary, FixedWidth, Keys, MISSING, OwnedCodes};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::{Input, read_arrow};
use crate::runtime::Runtime;

/// Chunks, each with its first row.
struct ArrowText(Vec<(usize, ArrayRef)>);

impl ArrowText {
    fn chunks_from(&self, row: usize) -> &[(usize, ArrayRef)] {
        &self.0[self.0.partition_point(|(start, array)| start + array.len() <= row)..]
    }
}

/// Writes `code(item, row)` for each row that is not null.
#[inline(always)]
fn encode_valid<T>(
    array: &dyn Array,
    items: impl Iterator<Item = T>,
    offset: usize,
    out: &mut [u32],
    mut code: impl FnMut(T, usize) -> u32,
) {
    let rows = out.iter_mut().zip(items).zip(offset..);
    match array.nulls() {
        None => rows.for_each(|((slot, item), row)| *slot = code(item, row)),
        Some(nulls) => rows.for_each(|((slot, item), row)| {
            *slot = if nulls.is_valid(row) { code(item, row) } else { MISSING }
        }),
    }
}

fn encode_offsets<'a, O: OffsetSizeTrait>(
    array: &'a GenericStringArray<O>,
    (start, offset): (usize, usize),
    dictionary: &mut Dictionary<'a>,
    out: &mut [u32],
) {
    let (data, bounds) = (array.value_data(), array.value_offsets()[offset..].windows(2));
    encode_valid(array, bounds, offset, out, |bounds, row| {
        dictionary.code_at(data, bounds[0].as_usize()..bounds[1].as_usize(), start + row)
    });
}

fn encode_views<'a>(
    array: &'a StringViewArray,
    (start, offset): (usize, usize),
    dictionary: &mut Dictionary<'a>,
    out: &mut [u32],
) {
    encode_valid(array, array.views()[offset..].iter(), offset, out, |&view, row| {
        // A view of up to twelve bytes holds the string itself.
        if view as u32 <= 12 {
            dictionary.code_short(view, start + row, || array.value(row).as_bytes())
        } else {
            dictionary.code(array.value(row).as_bytes(), start + row)
        }
    });
}

impl Keys for ArrowText {
    fn rows(&self) -> usize {
        self.0.last().map_or(0, |(start, array)| start + array.len())
    }

    fn bytes(&self, row: usize) -> &[u8] {
        let (start, array) = &self.chunks_from(row)[0];
        match array.data_type() {
            DataType::Utf8 => array.as_string::<i32>().value(row - start),
            DataType::LargeUtf8 => array.as_string::<i64>().value(row - start),
            _ => array.as_string_view().value(row - start),
        }
        .as_bytes()
    }

    fn encode<'a>(&'a self, rows: Range<usize>, dictionary: &mut Dictionary<'a>, out: &mut [u32]) {
        for (start, array) in
            self.chunks_from(rows.start).iter().take_while(|(start, _)| *start < rows.end)
        {
            let (from, to) = (rows.start.max(*start), rows.end.min(start + array.len()));
            let (place, out) =
                ((*start, from - start), &mut out[from - rows.start..to - rows.start]);
            match array.data_type() {
                DataType::Utf8 => encode_offsets(array.as_string::<i32>(), place, dictionary, out),
                DataType::LargeUtf8 => {
                    encode_offsets(array.as_string::<i64>(), place, dictionary, out)
                }
                _ => encode_views(array.as_string_view(), place, dictionary, out),
            }
        }
    }
}

fn to_array(py: Python<'_>, codes: OwnedCodes) -> Bound<'_, PyAny> {
    match codes {
        OwnedCodes::Narrow(codes) => codes.into_pyarray(py).into_any(),
        OwnedCodes::Wide(codes) => codes.into_pyarray(py).into_any(),
    }
}

type Coded<'py, T> = PyResult<Option<(Bound<'py, PyAny>, Vec<T>)>>;

/// The codes and levels of a one-column table of strings; `None` past `max_levels`.
#[pyfunction]
pub fn encode_arrow<'py>(
    py: Python<'py>,
    runtime: Runtime,
    table: &Bound<PyAny>,
    max_levels: usize,
) -> Coded<'py, Bound<'py, PyString>> {
    let (data_type, chunks) = read_arrow(table)?;
    if !matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View) {
        return Err(PyTypeError::new_err(format!("expected strings, got {data_type}")));
    }
    let text = ArrowText(chunks);
    let Some(encoded) =
        runtime.run(py, text.rows(), |engine| encode::encode(engine, &text, max_levels))?
    else {
        return Ok(None);
    };
    let levels = encoded
        .first_rows
        .iter()
        .map(|&row| PyString::from_bytes(py, text.bytes(row)))
        .collect::<PyResult<_>>()?;
    Ok(Some((to_array(py, encoded.codes), levels)))
}

/// The codes of values of `width` bytes each, and the first row of each level.
#[pyfunction]
pub fn encode_fixed_width<'py>(
    py: Python<'py>,
    runtime: Runtime,
    data: Input<u8>,
    width: usize,
    max_levels: usize,
) -> Coded<'py, usize> {
    let keys = FixedWidth { data: data.as_slice()?, width: width.max(1) };
    let encoded =
        runtime.run(py, keys.rows(), |engine| encode::encode(engine, &keys, max_levels))?;
    Ok(encoded.map(|encoded| (to_array(py, encoded.codes), encoded.first_rows)))
}

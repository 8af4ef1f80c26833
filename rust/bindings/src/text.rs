//! Arrow strings in their three layouts, and NumPy's fixed-width values, as keys to encode.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_schema::DataType;
use numpy::IntoPyArray;
use plainfit_core::encode::{self, Dictionary, FixedWidth, Keys, MISSING, OwnedCodes};
use plainfit_core::simd::read_ahead;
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

/// Encodes from the row `first` on, in a chunk that starts at the row `start`.
fn encode_offsets<'a, O: OffsetSizeTrait>(
    array: &'a GenericStringArray<O>,
    (start, first): (usize, usize),
    dictionary: &mut Dictionary<'a>,
    out: &mut [u32],
) {
    let ranges = |rows: Range<usize>| {
        let offsets = &array.value_offsets()[rows.start - start..=rows.end - start];
        read_ahead(offsets);
        let (low, high) = (offsets[0].as_usize(), offsets[rows.len()].as_usize());
        read_ahead(&array.value_data()[low..high.min(low + 1024)]);
        offsets.iter().zip(&offsets[1..]).map(|(low, high)| low.as_usize()..high.as_usize())
    };
    let bytes = |row| array.is_valid(row - start).then(|| array.value(row - start).as_bytes());
    dictionary.encode_ranges((first, array.value_data()), ranges, bytes, out);
}

fn encode_views<'a>(
    array: &'a StringViewArray,
    (start, first): (usize, usize),
    dictionary: &mut Dictionary<'a>,
    out: &mut [u32],
) {
    // A view of up to twelve bytes holds the string itself.
    let is_short = |view: u128| view as u32 <= 12;
    let bytes = |row| array.is_valid(row - start).then(|| array.value(row - start).as_bytes());
    dictionary.encode_keys((first, &array.views()[first - start..]), is_short, bytes, out);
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
            let (place, out) = ((*start, from), &mut out[from - rows.start..to - rows.start]);
            match array.data_type() {
                DataType::Utf8 => encode_offsets(array.as_string::<i32>(), place, dictionary, out),
                DataType::LargeUtf8 => {
                    encode_offsets(array.as_string::<i64>(), place, dictionary, out)
                }
                _ => encode_views(array.as_string_view(), place, dictionary, out),
            }
            // The bytes under a null may spell a known level.
            if let Some(nulls) = array.nulls() {
                let missing = !&nulls.inner().slice(from - start, to - from);
                missing.set_indices().for_each(|row| out[row] = MISSING);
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

#[derive(IntoPyObject)]
pub struct EncodedText<'py> {
    codes: Bound<'py, PyAny>,
    levels: Vec<Bound<'py, PyString>>,
}

#[derive(IntoPyObject)]
pub struct EncodedValues<'py> {
    codes: Bound<'py, PyAny>,
    first_rows: Vec<usize>,
}

/// The codes and levels of a one-column table of strings; `None` past `max_levels`.
#[pyfunction]
pub fn encode_arrow<'py>(
    py: Python<'py>,
    runtime: Runtime,
    table: &Bound<PyAny>,
    max_levels: usize,
) -> PyResult<Option<EncodedText<'py>>> {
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
    Ok(Some(EncodedText { codes: to_array(py, encoded.codes), levels }))
}

/// The codes of values of `width` bytes each, and the first row of each level.
#[pyfunction]
pub fn encode_fixed_width<'py>(
    py: Python<'py>,
    runtime: Runtime,
    data: Input<u8>,
    width: usize,
    max_levels: usize,
) -> PyResult<Option<EncodedValues<'py>>> {
    let keys = FixedWidth { data: data.as_slice()?, width: width.max(1) };
    let encoded =
        runtime.run(py, keys.rows(), |engine| encode::encode(engine, &keys, max_levels))?;
    Ok(encoded.map(|encoded| EncodedValues {
        codes: to_array(py, encoded.codes),
        first_rows: encoded.first_rows,
    }))
}

//! The arguments and results that several functions share. Arguments are read by the names of
//! their attributes, and results become dictionaries; `_core.pyi` declares both.

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{ArrayRef, RecordBatchReader};
use arrow_schema::{ArrowError, DataType};
use numpy::ndarray::Dimension;
use numpy::{
    Element, Ix1, Ix2, PyArray, PyArray1, PyArrayMethods, PyReadonlyArray, PyUntypedArrayMethods,
};
use plainfit_core::bits::Bitsets;
use plainfit_core::column::{self, Codes, Column, Levels};
use plainfit_core::oner::Criterion;
use plainfit_core::rules;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

use crate::numbers::Numbers;

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// An array in C order and aligned. One that came from another process may need a copy.
pub struct Input<'py, T: Element, D: Dimension = Ix1>(PyReadonlyArray<'py, T, D>);

impl<'py, T: Element, D: Dimension> FromPyObject<'_, 'py> for Input<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.cast::<PyArray<T, D>>()?;
        if array.is_c_contiguous() && array.is_aligned() {
            return Ok(Self(array.try_readonly()?));
        }
        Ok(Self(array.call_method1("copy", ("C",))?.cast::<PyArray<T, D>>()?.try_readonly()?))
    }
}

impl<T: Element, D: Dimension> Input<'_, T, D> {
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    pub fn as_slice(&self) -> PyResult<&[T]> {
        Ok(self.0.as_slice()?)
    }
}

#[derive(FromPyObject)]
pub struct Labels<'py> {
    codes: Input<'py, u16>,
    classes: usize,
    weights: Option<Input<'py, u32>>,
}

/// The rows that a unit of mass stands for; and the same times each class's weight.
#[derive(FromPyObject)]
pub struct Scale {
    pub unit: f64,
    pub weights: Vec<f64>,
}

impl Labels<'_> {
    pub fn view(&self) -> PyResult<column::Labels<'_>> {
        let weights = self.weights.as_ref().map(Input::as_slice).transpose()?;
        Ok(column::Labels { codes: self.codes.as_slice()?, classes: self.classes, weights })
    }
}

pub enum AnyColumn<'py> {
    Numbers(Bound<'py, Numbers>),
    Narrow(Input<'py, u8>, usize),
    Medium(Input<'py, u16>, usize),
    Wide(Input<'py, u32>, usize),
}

#[derive(FromPyObject)]
struct LevelCodes<'py> {
    codes: Bound<'py, numpy::PyUntypedArray>,
    levels: usize,
}

/// `Numbers` or `LevelCodes`.
impl<'py> FromPyObject<'_, 'py> for AnyColumn<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(numbers) = object.cast::<Numbers>() {
            return Ok(Self::Numbers(numbers.to_owned()));
        }
        let LevelCodes { codes, levels: count } = object.extract()?;
        Ok(match numpy::PyArrayDescrMethods::itemsize(&codes.dtype()) {
            1 => Self::Narrow(codes.extract()?, count),
            2 => Self::Medium(codes.extract()?, count),
            _ => Self::Wide(codes.extract()?, count),
        })
    }
}

pub fn view_columns<'a>(columns: &'a [AnyColumn]) -> PyResult<Vec<Column<'a>>> {
    let view = |column: &'a AnyColumn| {
        let (codes, &count) = match column {
            AnyColumn::Numbers(numbers) => return Ok(Column::Numbers(numbers.get())),
            AnyColumn::Narrow(codes, count) => (Codes::Narrow(codes.as_slice()?), count),
            AnyColumn::Medium(codes, count) => (Codes::Medium(codes.as_slice()?), count),
            AnyColumn::Wide(codes, count) => (Codes::Wide(codes.as_slice()?), count),
        };
        Ok(Column::Levels(Levels { codes, count }))
    };
    columns.iter().map(view).collect()
}

pub fn view_numbers<'a>(columns: &'a [Bound<Numbers>]) -> Vec<&'a dyn column::Numbers> {
    columns.iter().map(|column| column.get() as &dyn column::Numbers).collect()
}

pub fn view_slices<'a, T: Element, D: Dimension>(
    arrays: &'a [Input<T, D>],
) -> PyResult<Vec<&'a [T]>> {
    arrays.iter().map(|array| array.as_slice()).collect()
}

/// One bitset in each row of the array.
pub fn view_bitsets<'a>(array: &'a Input<u64, Ix2>) -> PyResult<Bitsets<'a>> {
    Ok(Bitsets { words: array.as_slice()?, width: array.shape()[1] })
}

#[derive(FromPyObject)]
pub struct Bodies<'py> {
    starts: Input<'py, i64>,
    items: Input<'py, u32>,
}

impl Bodies<'_> {
    pub fn view(&self) -> PyResult<rules::Bodies<'_>> {
        Ok(rules::Bodies { starts: self.starts.as_slice()?, items: self.items.as_slice()? })
    }
}

/// Fills an array that NumPy allocates, as it asks the system for huge pages.
pub fn fill_new<'py, T: Element>(
    py: Python<'py>,
    length: usize,
    fill: impl FnOnce(&mut [T]) -> PyResult<()>,
) -> PyResult<Array<'py, T>> {
    let array = py
        .import("numpy")?
        .call_method1("zeros", (length, T::get_dtype(py)))?
        .cast_into::<PyArray1<T>>()?;
    fill(array.readwrite().as_slice_mut()?)?;
    Ok(array)
}

/// The option of that name. Python has already checked the user's spelling.
pub fn choose<T: Copy>(name: &str, options: &[(&str, T)]) -> PyResult<T> {
    let found = options.iter().find(|(known, _)| *known == name);
    found
        .map(|&(_, option)| option)
        .ok_or_else(|| PyValueError::new_err(format!("unknown option {name:?}")))
}

pub fn criterion(name: &str) -> PyResult<Criterion> {
    use Criterion::*;
    choose(
        name,
        &[
            ("accuracy", Accuracy),
            ("infogain", InfoGain),
            ("chisq", ChiSquared),
            ("loo", LeaveOneOut),
        ],
    )
}

/// Messages between the processes of one fit.
pub fn to_bytes<'py>(
    py: Python<'py>,
    message: &(impl serde::Serialize + ?Sized),
) -> PyResult<Bound<'py, PyBytes>> {
    Ok(PyBytes::new(
        py,
        &postcard::to_vec(message).map_err(|error| PyValueError::new_err(error.to_string()))?,
    ))
}

pub fn from_bytes<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> PyResult<T> {
    postcard::from_bytes(bytes).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// The type and the chunks, each with its first row, of a one-column Arrow table.
pub fn read_arrow(table: &Bound<PyAny>) -> PyResult<(DataType, Vec<(usize, ArrayRef)>)> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: by the Arrow protocol a capsule of this name holds a stream that we may move out.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    let invalid = |error: ArrowError| PyValueError::new_err(error.to_string());
    let reader = RecordBatchStreamReader::try_new(stream).map_err(invalid)?;
    let data_type =
        reader.schema().fields().first().map_or(DataType::Null, |field| field.data_type().clone());
    let (mut chunks, mut rows) = (Vec::new(), 0);
    for batch in reader {
        if let Some(array) =
            batch.map_err(invalid)?.columns().first().filter(|array| !array.is_empty())
        {
            chunks.push((rows, array.clone()));
            rows += array.len();
        }
    }
    Ok((data_type, chunks))
}

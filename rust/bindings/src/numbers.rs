//! Numeric columns read in place, from NumPy or Arrow.

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use numpy::{PyArray1, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use plainfit_core::{column, count, simd};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arguments::{fill_new, read_arrow};
use crate::runtime::Runtime;

/// Converts values that lie `stride` bytes apart.
type Convert = unsafe fn(data: *const u8, stride: isize, out: &mut [f64]);

/// NumPy's kind letter and the size in bytes.
fn converter(kind: u8, size: usize) -> Option<Convert> {
    macro_rules! from {
        ($type:ty) => {{
            /// # Safety
            /// `out.len()` values of the type must be readable from `data`, `stride` apart.
            unsafe fn convert(data: *const u8, stride: isize, out: &mut [f64]) {
                let first = data.cast::<$type>();
                if stride == size_of::<$type>() as isize && first.is_aligned() {
                    // SAFETY: the values are readable, and were just seen to be aligned and adjacent.
                    return simd::widen(unsafe { std::slice::from_raw_parts(first, out.len()) }, out, |value| value as f64);
                }
                for (place, slot) in out.iter_mut().enumerate() {
                    // SAFETY: this is one of the readable values, and the read needs no alignment.
                    *slot = unsafe { first.byte_offset(place as isize * stride).read_unaligned() } as f64;
                }
            }
            convert
        }};
    }
    Some(match (kind, size) {
        (b'f', 8) => from!(f64),
        (b'f', 4) => from!(f32),
        (b'i', 8) => from!(i64),
        (b'i', 4) => from!(i32),
        (b'i', 2) => from!(i16),
        (b'i', 1) => from!(i8),
        (b'u', 8) => from!(u64),
        (b'u', 4) => from!(u32),
        (b'u', 2) => from!(u16),
        (b'u', 1) => from!(u8),
        _ => return None,
    })
}

/// `rows` values, from the address `data`.
struct Chunk {
    start: usize,
    rows: usize,
    data: usize,
    /// An Arrow chunk owns its memory, and may have nulls.
    arrow: Option<ArrayRef>,
}

#[pyclass(frozen, module = "plainfit._core")]
pub struct Numbers {
    chunks: Vec<Chunk>,
    stride: isize,
    size: usize,
    convert: Convert,
    is_double: bool,
    /// Keeps a NumPy array's memory alive.
    _owner: Option<Py<PyUntypedArray>>,
}

impl Numbers {
    fn new(
        chunks: Vec<Chunk>,
        (kind, size): (u8, usize),
        stride: isize,
        _owner: Option<Py<PyUntypedArray>>,
    ) -> PyResult<Self> {
        let convert = converter(kind, size)
            .ok_or_else(|| PyTypeError::new_err("unsupported numeric type"))?;
        Ok(Self { chunks, stride, size, convert, is_double: (kind, size) == (b'f', 8), _owner })
    }
}

#[pymethods]
impl Numbers {
    #[staticmethod]
    fn from_numpy(array: Bound<PyUntypedArray>) -> PyResult<Self> {
        let dtype = array.dtype();
        if array.ndim() != 1 || dtype.is_native_byteorder() == Some(false) {
            return Err(PyTypeError::new_err("expected one dimension in native byte order"));
        }
        // SAFETY: the pointer is to the array object, which `array` keeps alive.
        let data = unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data }
            .expose_provenance();
        let (chunk, stride) =
            (Chunk { start: 0, rows: array.len(), data, arrow: None }, array.strides()[0]);
        Self::new(vec![chunk], (dtype.kind(), dtype.itemsize()), stride, Some(array.unbind()))
    }

    /// Takes a table of one column, through the Arrow stream protocol.
    #[staticmethod]
    fn from_arrow(table: &Bound<PyAny>) -> PyResult<Self> {
        let (data_type, arrays) = read_arrow(table)?;
        let kind = match &data_type {
            DataType::Float32 | DataType::Float64 => b'f',
            other if other.is_signed_integer() => b'i',
            other if other.is_unsigned_integer() => b'u',
            _ => b'?',
        };
        let size = data_type.primitive_width().unwrap_or(0);
        let chunk = |(start, array): (usize, ArrayRef)| {
            let parts = array.to_data();
            let data = parts
                .buffers()
                .first()
                .map_or(0, |values| values.as_ptr().expose_provenance() + parts.offset() * size);
            Chunk { start, rows: array.len(), data, arrow: Some(array) }
        };
        Self::new(arrays.into_iter().map(chunk).collect(), (kind, size), size as isize, None)
    }

    fn __len__(&self) -> usize {
        self.chunks.last().map_or(0, |chunk| chunk.start + chunk.rows)
    }

    /// A new array of 64-bit floats, with NaN for missing values.
    fn to_numpy<'py>(
        &self,
        py: Python<'py>,
        runtime: Runtime,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        fill_new(py, self.__len__(), |out| {
            runtime.run(py, out.len(), |engine| count::copy_numbers(engine, self, out))
        })
    }
}

impl column::Numbers for Numbers {
    fn read<'a>(&'a self, start: usize, buffer: &'a mut [f64]) -> &'a [f64] {
        assert!(start + buffer.len() <= self.__len__(), "columns differ in length");
        let mut done = 0;
        for chunk in
            &self.chunks[self.chunks.partition_point(|chunk| chunk.start + chunk.rows <= start)..]
        {
            let offset = start + done - chunk.start;
            let rows = (chunk.rows - offset).min(buffer.len() - done);
            let data = std::ptr::with_exposed_provenance::<u8>(chunk.data)
                .wrapping_offset(offset as isize * self.stride);
            let nulls = chunk.arrow.as_ref().and_then(|array| array.nulls());
            if rows == buffer.len()
                && nulls.is_none()
                && self.is_double
                && self.stride == 8
                && data.cast::<f64>().is_aligned()
            {
                // SAFETY: these aligned, adjacent doubles lie in the chunk, whose owner `self` holds.
                return unsafe { std::slice::from_raw_parts(data.cast(), rows) };
            }
            let out = &mut buffer[done..done + rows];
            // SAFETY: `offset + rows` is within the chunk, and `convert` was chosen for its type.
            unsafe { (self.convert)(data, self.stride, out) };
            if let Some(nulls) = nulls {
                (!&nulls.inner().slice(offset, rows))
                    .set_indices()
                    .for_each(|row| out[row] = f64::NAN);
            }
            done += rows;
            if done == buffer.len() {
                break;
            }
        }
        buffer
    }

    fn gather(&self, rows: &[u32], out: &mut [f64]) {
        let is_plain = |chunk: &Chunk| {
            self.is_double && chunk.arrow.as_ref().is_none_or(|array| array.nulls().is_none())
        };
        let mut done = 0;
        for chunk in &self.chunks {
            let end = done
                + rows[done..].partition_point(|&row| (row as usize) < chunk.start + chunk.rows);
            let places = out[done..end].iter_mut().zip(&rows[done..end]);
            if is_plain(chunk) {
                let data = std::ptr::with_exposed_provenance::<f64>(chunk.data);
                for (slot, &row) in places {
                    let offset = (row as usize).wrapping_sub(chunk.start);
                    assert!(offset < chunk.rows, "rows must be in order");
                    // SAFETY: the row lies in this chunk of doubles, and the read needs no alignment.
                    *slot =
                        unsafe { data.byte_offset(offset as isize * self.stride).read_unaligned() };
                }
            } else {
                places.for_each(|(slot, &row)| *slot = self.read(row as usize, &mut [0.0])[0]);
            }
            done = end;
        }
    }

    fn is_interleaved(&self) -> bool {
        self.stride.unsigned_abs() > self.size
    }
}

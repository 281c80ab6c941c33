//! The search's knapsacks, on NumPy's arrays.

use orpheus_search::grid::{Cell, Factor, Grid};
use orpheus_search::knapsack::Solution;
use pyo3::buffer::{PyBuffer, ReadOnlyCell};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

fn factor<'a>(py: Python<'a>, array: &'a PyBuffer<f64>) -> Option<Factor<'a, ReadOnlyCell<f64>>> {
    let (shape, values) = (array.shape().try_into().ok()?, array.as_slice(py)?);
    Some(Factor { shape, values })
}

/// Solves the knapsacks at some `cells` of a grid, whose tables are given as sums of products.
///
/// `gadgets` counts each key's. A term is (key, column, factor, factor), where column 0 is the
/// cost. `limits` is blocks × rows × places × (the most cost, then each budget).
#[pyfunction]
fn cheapest_choices_in_grid(
    py: Python<'_>,
    gadgets: Vec<usize>,
    terms: Vec<(usize, usize, PyBuffer<f64>, PyBuffer<f64>)>,
    limits: PyBuffer<f64>,
    cells: Vec<Cell>,
    count: usize,
) -> PyResult<Vec<Vec<Solution>>> {
    let mismatch = || PyValueError::new_err("the terms, the limits and the cells do not match");
    let &[blocks, rows, places, columns] = limits.shape() else {
        return Err(mismatch());
    };
    let is_outside = |c: &Cell| c.0 >= blocks || c.1 >= rows || c.2 >= places;
    if columns == 0 || count == 0 || cells.iter().any(is_outside) {
        return Err(mismatch());
    }
    let mut grid = Grid::new((blocks, rows, places), &gadgets, columns);
    for (key, column, first, second) in &terms {
        let factors = factor(py, first).zip(factor(py, second));
        factors
            .and_then(|pair| grid.add(*key, *column, pair.into()))
            .ok_or_else(mismatch)?;
    }
    let limits = limits.to_vec(py)?;
    cells
        .into_iter()
        .map(|cell| {
            py.check_signals()?;
            let own = &limits[((cell.0 * rows + cell.1) * places + cell.2) * columns..][..columns];
            Ok(grid.solve(cell, own, count, ReadOnlyCell::get))
        })
        .collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cheapest_choices_in_grid, module)?)
}

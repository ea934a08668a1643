//! All that a batch's launches are told, which goes to the device in one copy.

use std::sync::Arc;

use cuda_stream::Pod;

use crate::profile::ColorTable;

#[derive(Default)]
pub(super) struct Data {
    pub bytes: Vec<u8>,
    tables: Vec<(Arc<ColorTable>, usize)>,
}

impl Data {
    /// Returns their offset, which suits any of the kernels' types.
    pub fn append<T: Pod>(&mut self, items: &[T]) -> usize {
        let offset = self.bytes.len().next_multiple_of(16);
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(bytemuck::cast_slice(items));
        offset
    }

    /// Pictures with one profile share its table.
    pub fn place_of(&mut self, table: &Arc<ColorTable>) -> usize {
        if let Some(&(_, place)) = self.tables.iter().find(|(known, _)| Arc::ptr_eq(known, table)) {
            return place;
        }
        let place = self.append(&table.nodes);
        self.tables.push((table.clone(), place));
        place
    }
}

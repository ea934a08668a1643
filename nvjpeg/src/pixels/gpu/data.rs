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
        let offset = self.align();
        self.bytes.extend_from_slice(bytemuck::cast_slice(items));
        offset
    }

    /// As [`append`](Self::append).
    pub fn append_each<T: Pod>(&mut self, items: impl Iterator<Item = T>) -> usize {
        let offset = self.align();
        items.for_each(|item| self.bytes.extend_from_slice(bytemuck::bytes_of(&item)));
        offset
    }

    fn align(&mut self) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(16), 0);
        self.bytes.len()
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

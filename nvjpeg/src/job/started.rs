//! The one place where a borrowing job's lifetime is erased, so that worker threads can run it.

#![allow(unsafe_code)]

use crate::schedule::Tasks;

/// The tasks of jobs that have been started but not yet queued.
pub(crate) struct Started(Tasks<'static>);

impl Started {
    /// # Safety
    ///
    /// Whatever a job that is started into it borrows must outlive the job's reply being used or
    /// dropped.
    pub unsafe fn new() -> Self {
        Self(Tasks::default())
    }

    /// Lets `start` add tasks. They must let go of their borrows before their job's reply is used or
    /// dropped, which [`Task`](crate::schedule::Task)'s field order and each `Conclusion` see to.
    pub(super) fn collect<'a, R>(&mut self, start: impl FnOnce(&mut Tasks<'a>) -> R) -> R {
        let mut tasks = Tasks::default();
        let result = start(&mut tasks);
        // SAFETY: only the lifetime changes, and the maker of `self` vouches that it lasts.
        let tasks = unsafe { std::mem::transmute::<Tasks<'a>, Tasks<'static>>(tasks) };
        self.0.append(tasks);
        result
    }

    pub fn tasks_mut(&mut self) -> &mut Tasks<'static> {
        &mut self.0
    }

    pub fn into_tasks(self) -> Tasks<'static> {
        self.0
    }
}

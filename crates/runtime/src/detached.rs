//! Work that must finish even if whoever waits for it goes away.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

type Work<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Runs on its awaiter's task, which costs no spawn, and moves to a task of its own if dropped.
pub(crate) struct Detached<T: Send + 'static>(Option<Work<T>>);

impl<T: Send + 'static> Detached<T> {
    pub fn new(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Some(Box::pin(work)))
    }

    /// From now on it makes progress whether or not it is polled.
    pub fn spawn(&mut self) {
        if let Some(work) = self.0.take() {
            let task = tokio::spawn(work);
            self.0 = Some(Box::pin(async {
                match task.await {
                    Ok(output) => output,
                    Err(_) => std::future::pending().await,
                }
            }));
        }
    }
}

impl<T: Send + 'static> Future for Detached<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let Some(work) = &mut self.0 else { return Poll::Pending };
        let output = ready!(work.as_mut().poll(context));
        self.0 = None;
        Poll::Ready(output)
    }
}

impl<T: Send + 'static> Drop for Detached<T> {
    fn drop(&mut self) {
        if let (Some(work), Ok(tokio)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            tokio.spawn(work);
        }
    }
}

//! What the counted handles have in common.

/// Gives a newtype over an `Arc` identity comparison, and access to the `tag` field of its contents.
macro_rules! handle {
    ($name:ident) => {
        impl $name {
            /// The embedder's word: zero until [`set_tag`](Self::set_tag) is called.
            #[inline]
            pub fn tag(&self) -> usize {
                self.0.tag.load(std::sync::atomic::Ordering::Acquire)
            }

            /// Stores the embedder's word, typically the address of its own record.
            #[inline]
            pub fn set_tag(&self, tag: usize) {
                self.0.tag.store(tag, std::sync::atomic::Ordering::Release);
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::sync::Arc::ptr_eq(&self.0, &other.0)
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            #[inline]
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::sync::Arc::as_ptr(&self.0).hash(state);
            }
        }
    };
}

pub(crate) use handle;
